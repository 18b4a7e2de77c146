#include "headers.h"

#include "folder.h"

#include <fnmatch.h>
#include <glob.h>

/* The first row that matches counts. */
static const struct {
    const char *pattern;
    const char *instead; /* NULL for a library that we lack */
} stand_ins[] = {
    {"@(cuda_runtime|vector_types|math_constants|cuComplex|mma|cuda_fp16|cuda_bf16|cooperative_groups).h",
     "cuda_runtime.h"},
    {"cooperative_groups/*.h", "cooperative_groups.h"},
    {"cuda@(|_runtime_api|_device_runtime_api|_profiler_api|_occupancy|_texture_types|_surface_types|"
     "Profiler|Typedefs).h",
     "cuda_runtime.h"},
    {"@(@(device|driver|vector|math|texture|texture_fetch|surface|common|device_atomic)_@(functions|types)|"
     "device_launch_parameters|builtin_types|library_types|host_defines|channel_descriptor|sm_[0-9]*).h",
     "cuda_runtime.h"},
    {"@(cuda|cub|thrust|crt|nv|nvtx3)/*", NULL},
    {"@(cuda|cublas|cudnn|cufft|curand|cusolver|cusparse|nccl|npp|nvToolsExt|nvjpeg|nvml|nvrtc)*.h", NULL},
};

char *qn_headers_folder(void)
{
    return qn_install_path("lib/quern/include");
}

char *qn_headers_digest(void)
{
    g_autofree char *folder = qn_headers_folder();
    g_autoptr(GRegex) special = g_regex_new("[][*?{}\\\\]", 0, 0, NULL);
    g_autofree char *escaped = g_regex_replace(special, folder, -1, 0, "\\\\\\0", 0, NULL);
    g_autofree char *pattern = g_strconcat(escaped, "/{,quern/}*.h", NULL);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    glob_t found;
    bool is_read = glob(pattern, GLOB_BRACE, NULL, &found) == 0;
    for (size_t i = 0; is_read && i < found.gl_pathc; i++) {
        g_autofree char *text = NULL;
        if ((is_read = g_file_get_contents(found.gl_pathv[i], &text, NULL, NULL)))
            g_checksum_update(checksum, (const guchar *)text, -1);
    }
    globfree(&found);
    return is_read ? g_strdup(g_checksum_get_string(checksum)) : NULL;
}

static bool is_programs_own(const QnProgram *program, const char *name)
{
    g_autofree char *suffix = g_strconcat("/", name, NULL);
    for (uint32_t i = 0; i < program->n_files; i++)
        if (g_str_equal(program->files[i].path, name) || g_str_has_suffix(program->files[i].path, suffix))
            return true;
    return false;
}

static bool stand_in(const QnProgram *program, const char *name, const char *folder, GString *absent,
                     GError **error)
{
    size_t row = 0;
    while (row < G_N_ELEMENTS(stand_ins) && fnmatch(stand_ins[row].pattern, name, FNM_EXTMATCH) != 0)
        row++;
    g_autofree char *path = g_build_filename(folder, name, NULL), *parent = g_path_get_dirname(path);
    if (row == G_N_ELEMENTS(stand_ins) || g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    const char *instead = stand_ins[row].instead;
    if (!instead && is_programs_own(program, name))
        return true;
    if (!instead)
        g_string_append_printf(absent, "%s<%s>", absent->len ? ", " : "", name);
    g_autofree char *text = g_strdup_printf("#include <%s>\n", instead ? instead : "quern/absent.h");
    return qn_folder_make(parent, error) &&
           g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

bool qn_headers_stand_in(const QnProgram *program, const char *folder, GString *absent, GError **error)
{
    /* No name that it matches can climb out of the folder. */
    g_autoptr(GRegex) include =
        g_regex_new("#\\s*include\\s*[<\"](\\w+(/\\w+)*(\\.\\w+)?)[>\"]", G_REGEX_RAW, 0, NULL);
    for (const QnFile *file = program->files; file < program->files + program->n_files; file++) {
        g_autoptr(GMatchInfo) match = NULL;
        g_regex_match_full(include, file->content.size ? file->content.data : "", (gssize)file->content.size,
                           0, 0, &match, NULL);
        for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
            g_autofree char *name = g_match_info_fetch(match, 1);
            if (!stand_in(program, name, folder, absent, error))
                return false;
        }
    }
    return true;
}
