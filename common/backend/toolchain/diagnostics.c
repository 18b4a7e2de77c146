#include "diagnostics.h"

char *qn_object_path(const char *folder, uint32_t main_index)
{
    return g_strdup_printf("%s/main-%u.o", folder, main_index);
}

static void remove_folder(GString *text, const char *folder)
{
    g_autofree char *prefix = g_strconcat(folder, "/", NULL);
    g_string_replace(text, prefix, "", 0);
}

/* The user's name for what the compiler calls, say, "./src/../lib/a.h". NULL if it is not theirs. */
static const char *users_path(const char *spelling, const QnProgram *program, const char *root)
{
    g_autofree char *absolute = g_canonicalize_filename(spelling, root);
    for (uint32_t i = 0; i < program->n_files; i++) {
        g_autofree char *candidate = g_canonicalize_filename(program->files[i].path, root);
        if (g_str_equal(candidate, absolute))
            return program->files[i].path;
    }
    return NULL;
}

/* Appends a line of the form "PATH:...", perhaps led by words that say how the file was reached. */
static void append_located(GString *tidy, const char *line, const QnProgram *program, const char *root)
{
    static const char *const leads[] = {"In file included from ", "                 from ", ""};
    const char *const *lead = leads;
    while (**lead && !g_str_has_prefix(line, *lead))
        lead++;
    const char *start = line + strlen(*lead), *end = start + strcspn(start, ":");
    g_autofree char *spelling = g_strndup(start, (size_t)(end - start));
    const char *path = *end && strchr(spelling, '/') ? users_path(spelling, program, root) : NULL;
    g_string_append_printf(tidy, "%s%s%s\n", *lead, path ? path : spelling, end);
}

static const char *without_linker_name(const char *line)
{
    const char *name = line[0] == '/' ? strstr(line, "ld: ") : NULL;
    return name && name + 2 == strchr(line, ':') ? name + strlen("ld: ") : line;
}

char *qn_diagnostics_tidy(const GString *output, const QnProgram *program, const char *folder,
                          const char *root)
{
    g_autoptr(GString) text = g_string_new_len(output->str, (gssize)output->len);
    for (uint32_t i = 0; i < program->mains.count; i++) {
        g_autofree char *object = qn_object_path(folder, i);
        g_string_replace(text, object, program->mains.items[i], 0);
    }
    remove_folder(text, root);
    remove_folder(text, folder);

    g_autoptr(GString) tidy = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line && !g_str_has_prefix(*line, "collect2: error: ld returned"))
            append_located(tidy, without_linker_name(*line), program, root);
    return g_utf8_make_valid(tidy->str, (gssize)tidy->len);
}
