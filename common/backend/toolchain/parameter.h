/* Describes the parameters of a C or C++ function, from DWARF, in the terms of a signature. */
#pragma once

#include "backend/artifact.h"
#include "debug_type.h"

/* Whether the caller can pass a struct or union with the size and fields of `value`. */
typedef bool (*QnValueCheck)(const QnParameter *value, uint64_t align_bytes, bool has_vector);

/* Fills in the signature's parameters, in the arena, with packs expanded. Only a function's definition has
 * their names. Without `can_pass`, every complete type can be passed by value. */
void qn_parameters_read(Dwarf_Die *function, QnValueCheck can_pass, QnSignature *signature, QnArena *arena);
