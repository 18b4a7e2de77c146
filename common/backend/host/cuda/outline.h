/* Where the functions, variables and classes of a CUDA unit lie, what they are called, and which are device
 * code. It knows brackets and keywords, and nothing of types: those come from the compiler. */
#pragma once

#include "tokens.h"

typedef struct {
    uint32_t first, end; /* its tokens */
    uint32_t body;       /* a function's opening brace, or 0 */
    const char *scope;   /* as in "outer::inner::" */
    const char *name;    /* "" for an operator */
    const char *tag;     /* a class's own name, which `name` is too unless a typedef gives it another */
    bool is_function, is_kernel;
    bool is_device;    /* marked as a kernel, or as a function or variable of the device */
    bool is_extern;    /* a variable that is defined elsewhere */
    bool is_separable; /* it declares nothing else, and can be reached by its name alone */
    bool needs_body;   /* to be constant, or for its type */
} QnDeclaration;

/* Those in namespaces and classes, in order. */
typedef struct {
    QnDeclaration *items, *end;
} QnOutline;

#define qn_outline_each(item, outline)                                                                       \
    for (const QnDeclaration *(item) = (outline)->items; (item) != (outline)->end; (item)++)

/* The tokens are balanced. The result is in the arena. */
QnOutline qn_outline_read(const QnTokens *tokens, QnArena *arena);
