/* What the conformance cases work with: one open device, and short ways to drive it that end the test on
 * any error. All that these return lasts until the end of the case. */
#pragma once

#include "backend/backend.h"

typedef struct {
    const QnBackend *backend;
    uint32_t index;
    QnDeviceInfo info;
    QnLanguage language;
    QnDevice *device;
    QnQueue *queue;
    QnArena *arena;      /* of the current case */
    QnArena *kept;       /* until the device is closed */
    GHashTable *by_text; /* the programs of rig_shared */
} Rig;

typedef struct {
    const char *name;
    void (*run)(Rig *rig);
} Case;

#define CASE(function)                                                                                       \
    {                                                                                                        \
#function, function                                                                                  \
    }

/* Each list ends with an empty case. */
extern const Case memory_cases[], compile_cases[], launch_cases[];
extern const Case host_compile_cases[], host_call_cases[], host_reset_cases[];
extern const Case opencl_cases[], native_cases[], cuda_cases[], gpu_cases[];

/* Whether the shared cases can be written in this language. */
bool rig_speaks(QnLanguage language);

void rig_open(Rig *rig);
void rig_close(Rig *rig);
bool rig_has_grid(const Rig *rig);

/* Evaluates a call that takes `&error` and must succeed. */
#define MUST(call)                                                                                           \
    do {                                                                                                     \
        GError *error = NULL;                                                                                \
        bool succeeded = (call);                                                                             \
        g_assert_no_error(error);                                                                            \
        g_assert_true(succeeded);                                                                            \
    } while (0)

#define assert_contains(text, part) g_assert_cmpstr(strstr(text, part) ? (part) : (text), ==, part)
#define assert_lacks(text, part) g_assert_cmpstr(strstr(text, part) ? (text) : "", ==, "")

/* Programs. Source is written once for all languages, with KERNEL before a kernel, DEVICE before a function
 * that kernels call, GLOBAL before what a pointer points to, and RESTRICT. In CUDA, each KERNEL of a main is
 * named to the compiler, as a job's steps would name it. */

typedef struct {
    QnArtifact artifact;
    QnModule *module;
} Loaded;

void rig_add_text(Rig *rig, QnTexts *texts, const char *text);
void rig_add_file(QnProgram *program, const char *path, const char *text);
void rig_add_main(Rig *rig, QnProgram *program, const char *path, const char *text);
void rig_add_define(QnProgram *program, const char *name, const char *value);
/* With no files yet, if `source` is NULL. */
QnProgram *rig_program(Rig *rig, const char *source);

/* With no module. */
Loaded *rig_compile(Rig *rig, const QnProgram *program);
Loaded *rig_load(Rig *rig, const QnProgram *program);
/* Compiles a source only once for all the cases that use it. */
Loaded *rig_shared(Rig *rig, const char *source);
/* The same, for a program that was made from the source and then added to. */
Loaded *rig_shared_as(Rig *rig, const char *source, const QnProgram *program);
/* The message of the compile error that the program must have. */
const char *rig_compile_error(Rig *rig, const QnProgram *program);

/* NULL if there is none. */
const QnSignature *rig_signature(const Loaded *loaded, const char *name);
const QnParameter *rig_parameter(const Loaded *loaded, const char *kernel, const char *name);
QnKernel *rig_kernel(Rig *rig, const Loaded *loaded, const char *name);

/* Memory. Starts as `data`, or as zeros if that is NULL. */

QnMemory *rig_memory(Rig *rig, const void *data, size_t size_bytes);
void *rig_read(Rig *rig, QnMemory *memory, size_t size_bytes);

/* Launches. */

#define AT(memory, offset_bytes) ((QnArgument){.place = {memory, offset_bytes}})
#define BYTES_OF(object) ((QnArgument){.bytes = &(object), .size_bytes = sizeof(object)})
#define NUMBER(type, value) BYTES_OF((type){value})
#define ARGUMENTS(...) ((const QnArgument[]){__VA_ARGS__})

/* A plain call, or a grid of one work-item. */
QnLaunch rig_single(const Rig *rig, const QnArgument *arguments);
/* The message with which the launch must be refused. */
const char *rig_refusal(Rig *rig, QnKernel *kernel, const QnLaunch *launch);
/* What a kernel writes through its one parameter. */
int32_t rig_result_of(Rig *rig, const Loaded *loaded, const char *name);
/* Runs a kernel once and waits for it. */
void rig_call(Rig *rig, const Loaded *loaded, const char *name, const QnArgument *arguments);
