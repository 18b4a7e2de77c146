/* Stands in for libFuzzer in an ordinary build: runs a target once on each file, or each file in a folder. */
#include "entry.h"

static unsigned replay(const char *path)
{
    unsigned count = 0;
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        count += replay(inner);
    }
    if (listing)
        return count;
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    size_t size;
    g_file_get_contents(path, &text, &size, &error);
    g_assert_no_error(error);
    g_printerr("%s\n", path);
    g_autofree uint8_t *exact = g_memdup2(text, size);
    LLVMFuzzerTestOneInput(exact, size);
    return 1;
}

int main(int argc, char **argv)
{
    unsigned count = 0;
    LLVMFuzzerInitialize(&argc, &argv);
    for (char **word = argv + 1; *word; word++)
        count += **word == '-' ? 0 : replay(*word);
    g_assert_cmpuint(count, >, 0);
    return 0;
}
