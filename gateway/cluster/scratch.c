#include "cluster/scratch.h"

#include "folder.h"
#include "link/rendezvous.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_ROUNDS = 100 };

static bool is_marked(const char *pid, const char *mark)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/environ", pid), *environment = NULL;
    size_t size, length = strlen(mark);
    if (!g_file_get_contents(path, &environment, &size, NULL))
        return false;
    for (const char *entry = environment; entry < environment + size; entry += strlen(entry) + 1)
        if (strncmp(entry, mark, length) == 0 && (entry[length] == '\0' || entry[length] == '/'))
            return true;
    return false;
}

/* Returns whether it found any that are not in `killed` yet. */
static bool kill_marked(const char *mark, GHashTable *killed)
{
    bool found = false;
    g_autoptr(GDir) listing = g_dir_open("/proc", 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        int pid = (int)g_ascii_strtoll(name, NULL, 10);
        if (pid > 0 && pid != getpid() && is_marked(name, mark) && kill(pid, SIGKILL) == 0)
            found |= g_hash_table_add(killed, g_strdup(name));
    }
    return found;
}

void qn_scratch_clear(const char *folder)
{
    g_autofree char *mark = g_strconcat("TMPDIR=", folder, NULL);
    g_autoptr(GHashTable) killed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    /* Again, for those that were started while we looked. */
    for (int round = 0; round < MAX_ROUNDS && kill_marked(mark, killed);)
        round++;
    qn_folder_remove(folder);
}

/* A copy of a data folder has the same link, and must leave the first gateway's folder alone. So the folder
 * points back, and is ours only if it points at us. */
static bool is_ours(const char *folder, const char *data_folder)
{
    g_autofree char *back = g_build_filename(folder, "data", NULL);
    struct stat owner, ours;
    return stat(back, &owner) == 0 && stat(data_folder, &ours) == 0 && owner.st_dev == ours.st_dev &&
           owner.st_ino == ours.st_ino;
}

void qn_scratch_close(const char *data_folder)
{
    g_autofree char *pointer = g_build_filename(data_folder, QN_SCRATCH_LINK, NULL);
    g_autofree char *incoming = g_build_filename(data_folder, QN_INCOMING_FOLDER, NULL);
    g_autofree char *folder = g_file_read_link(pointer, NULL);
    if (folder && is_ours(folder, data_folder))
        qn_scratch_clear(folder);
    if (folder)
        unlink(pointer);
    qn_folder_remove(incoming);
}

char *qn_scratch_open(const char *data_folder, GError **error)
{
    qn_scratch_close(data_folder);
    g_autofree char *folder = g_dir_make_tmp("quern-XXXXXX", error);
    if (!folder)
        return NULL;
    g_autofree char *pointer = g_build_filename(data_folder, QN_SCRATCH_LINK, NULL);
    g_autofree char *back = g_build_filename(folder, "data", NULL);
    if (symlink(data_folder, back) == 0 && symlink(folder, pointer) == 0)
        return g_steal_pointer(&folder);
    qn_fail_errno(error, "cannot make the link %s", pointer);
    qn_folder_remove(folder);
    return NULL;
}
