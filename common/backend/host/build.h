/* What compiling is for every language of this backend: a folder with the program's files, commands run in
 * it, and their messages put in the user's terms. */
#pragma once

#include "backend/artifact.h"
#include "backend/toolchain/toolchain.h"
#include "image.h"
#include "job/program.h"

typedef struct {
    const QnProgram *program;
    QnToolchain toolchain; /* runs where the program has been unpacked */
    QnArena *arena;
} QnBuild;

/* Fills in the image and the artifact's signatures. With QN_COMPILE_ERROR, the toolchain's output is the
 * text. */
typedef bool (*QnBuilder)(QnBuild *build, QnImage *image, QnArtifact *artifact, GError **error);

/* As QnBackend's `compile`. The artifact's code is a coded QnImage. */
bool qn_build(QnBuilder builder, const QnProgram *program, const char *folder, QnArena *arena,
              QnArtifact *artifact, GError **error);

/* Adds the program's defines and include folders, and that main. */
void qn_build_add_main(const QnBuild *build, uint32_t index, GStrvBuilder *command);
bool qn_build_run(const QnBuild *build, GStrvBuilder *command, GError **error);
/* Into the arena. */
bool qn_build_read(const QnBuild *build, const char *path, QnBytes *content, GError **error);
/* The toolchain's output so far, tidied. The caller frees it. */
char *qn_build_log(const QnBuild *build);

/* Sums up a compiler and its flags, from a command that has it print what it would run. NULL if that fails.
 */
const char *qn_compiler_identity(const char *const *argv, QnArena *arena);
