/* Gets programs compiled, each in a process of its own, through the cache. Those who want the same program
 * for the same toolchain share one compile. Main loop only. */
#pragma once

#include "child.h"

typedef struct QnCompiler QnCompiler;

/* Has either a coded QnArtifact or an error. */
typedef void (*QnCompiled)(GBytes *artifact, const GError *error, void *context);

QnCompiler *qn_compiler_new(const QnHome *home, const char *cache_folder);
void qn_compiler_free(QnCompiler *compiler);

/* The program's artifact from the cache, or NULL. */
GBytes *qn_compiler_look_up(QnCompiler *compiler, const QnDigest *program, const QnTargetInfo *target);
/* `callback` comes later, from the main loop. `target` outlives the compiler. False if the compile has yet to
 * be supplied with the program, which the caller must see to. */
bool qn_compiler_request(QnCompiler *compiler, const QnDigest *program, const QnTargetInfo *target,
                         QnCompiled callback, void *context);
/* Gives a coded QnProgram to the compiles that wait for it, if any do. */
void qn_compiler_supply(QnCompiler *compiler, GBytes *program);
/* Takes back the request with this context. A compile that nobody wants any more is stopped. */
void qn_compiler_withdraw(QnCompiler *compiler, void *context);
