#include "backend/opencl/compile.h"

#include "backend/opencl/signature.h"

static bool asks_for_opencl_2(const QnProgram *program)
{
    for (uint32_t i = 0; i < program->options.count; i++)
        if (g_str_has_prefix(program->options.items[i], "-cl-std=") &&
            !g_str_has_prefix(program->options.items[i], "-cl-std=CL1."))
            return true;
    return false;
}

/* Some drivers that disclaim program-scope variables compile them all the same, and count none. There, a
 * program is known to have none if it also builds under a standard that forbids them. */
static bool builds_without_variables(const QnDevice *device, QnClSources *sources, uint32_t n_units)
{
    g_autofree QnClVariation *variations = g_new(QnClVariation, n_units);
    for (uint32_t i = 0; i < n_units; i++)
        variations[i] = (QnClVariation){
            .before = "#undef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ 200\n",
            .standard = device->traits.is_pocl_cpu ? "-cl-std=CL3.0" : "-cl-std=CL1.2",
        };
    g_auto(cl_program) built = qn_cl_sources_vary(sources, variations, NULL);
    return built != NULL;
}

static bool may_have_variables(const QnDevice *device, const QnProgram *program, QnClSources *sources,
                               cl_program built)
{
    size_t size_bytes;
    if (device->traits.counts_variables &&
        clGetProgramBuildInfo(built, device->traits.id, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE,
                              sizeof size_bytes, &size_bytes, NULL) == CL_SUCCESS)
        return size_bytes > 0;
    return asks_for_opencl_2(program) && !builds_without_variables(device, sources, program->mains.count);
}

static bool read_code(cl_program built, QnClCodeFlags flags, QnArena *arena, QnBytes *code, GError **error)
{
    size_t size = 0;
    cl_int status = clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *binary = qn_arena_alloc(arena, size + 1);
    if (status == CL_SUCCESS)
        status = clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
    if (!qn_cl_check(status, "read the program's binary", error))
        return false;
    binary[size] = (unsigned char)flags;
    *code = (QnBytes){binary, size + 1};
    return true;
}

bool qn_cl_compile(QnDevice *device, const QnProgram *program, const char *folder, QnArena *arena,
                   QnArtifact *artifact, GError **error)
{
    if (program->language != QN_LANGUAGE_OPENCL)
        return qn_fail(error, QN_UNSUPPORTED, "the opencl backend does not run %s programs",
                       qn_languages[program->language].name);
    g_autoptr(QnClSources) sources = qn_cl_sources_open(device, program, folder, error);
    g_autoptr(GString) log = g_string_new(NULL);
    g_auto(cl_program) built = sources ? qn_cl_sources_build(sources, log, error) : NULL;
    if (!built)
        return false;

    QnArtifact result = {.log = qn_arena_text(arena, log->str)};
    QnClCodeFlags flags = may_have_variables(device, program, sources, built) ? QN_CL_CODE_HAS_VARIABLES : 0;
    if (!qn_cl_read_signatures(device, sources, program->mains.count, built, arena, &result, error) ||
        !read_code(built, flags, arena, &result.code, error))
        return false;
    *artifact = result;
    return true;
}
