/* libFuzzer's interface, whose own header is for C++. */
#pragma once

#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* The one for an input that starts so, in the target that the command line named. */
const QnFuzzParser *qn_fuzz_parser(uint8_t first_byte);
