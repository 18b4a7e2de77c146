#include "module.h"

#include "call.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* Every loaded module keeps its snapshot, so larger data is had afresh by loading the module again. */
enum { MAX_SNAPSHOT_BYTES = 64 << 10 };

struct QnLoader {
    GPtrArray *used;
    QnEffects effects;
};

struct QnKernel {
    QnCall *call;
    void (*function)(void); /* NULL until it is looked up in the module as now loaded */
};

struct QnModule {
    QnLoader *loader;
    const QnArtifact *artifact;
    QnObjectTraits traits;
    QnKernel *kernels; /* one for each signature */
    bool is_used;
    void *handle;          /* NULL while it waits to be loaded again */
    void *data, *snapshot; /* both NULL for a module that is loaded again for each job */
};

QnLoader *qn_loader_new(void)
{
    QnLoader *loader = g_new0(QnLoader, 1);
    loader->used = g_ptr_array_new();
    return loader;
}

void qn_loader_free(QnLoader *loader)
{
    g_ptr_array_unref(loader->used);
    g_free(loader);
}

QnEffects qn_loader_effects(const QnLoader *loader)
{
    return loader->effects;
}

/* dlopen answers a name that it has seen with the object it loaded then, and descriptor numbers repeat.
 * So each path spells a serial number, in binary, with steps that lead nowhere. */
static char *unique_path(int descriptor)
{
    static uint64_t n_paths;
    GString *path = g_string_new("/proc/self/fd/");
    for (uint64_t bits = ++n_paths; bits; bits >>= 1)
        g_string_append(path, bits & 1 ? "./" : "/");
    g_string_append_printf(path, "%d", descriptor);
    return g_string_free(path, FALSE);
}

static bool write_code(int descriptor, QnBytes code, GError **error)
{
    for (size_t done = 0; done < code.size;) {
        ssize_t size =
            TEMP_FAILURE_RETRY(write(descriptor, (const char *)code.data + done, code.size - done));
        if (size < 0)
            return qn_fail_errno(error, "cannot write the program to memory");
        done += (size_t)size;
    }
    return true;
}

/* From memory, because scratch folders are often mounted noexec. */
static bool open_code(QnBytes code, void **handle, GError **error)
{
    int descriptor = memfd_create("quern-program", MFD_CLOEXEC);
    if (descriptor < 0)
        return qn_fail_errno(error, "cannot make a file in memory for the program");
    g_autofree char *path = unique_path(descriptor);
    bool written = write_code(descriptor, code, error);
    *handle = written ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    close(descriptor);
    if (*handle || !written)
        return written;
    g_autoptr(GString) reason = g_string_new(dlerror());
    g_string_replace(reason, path, "the program", 0);
    QnCode cause = strstr(reason->str, "map ") ? QN_OUT_OF_MEMORY : QN_UNSUPPORTED;
    return qn_fail(error, cause, "cannot load %s", reason->str);
}

static void take_snapshot(QnModule *module)
{
    const QnObjectTraits *traits = &module->traits;
    struct link_map *map;
    if (traits->has_state_elsewhere || (traits->effects & QN_EFFECT_AT_EXIT) ||
        traits->data_size_bytes > MAX_SNAPSHOT_BYTES || dlinfo(module->handle, RTLD_DI_LINKMAP, &map) != 0)
        return;
    module->data = (void *)(map->l_addr + traits->data_offset_bytes);
    module->snapshot = g_memdup2(module->data, traits->data_size_bytes);
}

/* Loading counts as use, as it runs constructors. */
static bool begin_use(QnModule *module, GError **error)
{
    if (module->is_used)
        return true;
    if (!module->handle) {
        if (!open_code(module->artifact->code, &module->handle, error))
            return false;
        take_snapshot(module);
    }
    module->is_used = true;
    module->loader->effects |= module->traits.effects;
    g_ptr_array_add(module->loader->used, module);
    return true;
}

static void end_use(QnModule *module)
{
    module->is_used = false;
    if (module->snapshot) {
        memcpy(module->data, module->snapshot, module->traits.data_size_bytes);
        return;
    }
    dlclose(g_steal_pointer(&module->handle));
    for (uint32_t i = 0; i < module->artifact->n_signatures; i++)
        module->kernels[i].function = NULL;
}

void qn_loader_reset(QnLoader *loader)
{
    while (loader->used->len > 0)
        end_use(g_ptr_array_steal_index(loader->used, loader->used->len - 1));
    loader->effects = 0;
}

QnModule *qn_module_load(QnLoader *loader, const QnArtifact *artifact, GError **error)
{
    g_autoptr(Elf) object = qn_object_open(artifact->code, error);
    if (!object)
        return NULL;
    g_autofree QnModule *module = g_new(QnModule, 1);
    *module = (QnModule){.loader = loader, .artifact = artifact, .traits = qn_object_traits(object)};
    if (!begin_use(module, error))
        return NULL;
    module->kernels = g_new0(QnKernel, artifact->n_signatures);
    return g_steal_pointer(&module);
}

void qn_module_free(QnModule *module)
{
    g_ptr_array_remove(module->loader->used, module);
    if (module->handle)
        dlclose(module->handle);
    for (uint32_t i = 0; i < module->artifact->n_signatures; i++)
        g_clear_pointer(&module->kernels[i].call, qn_call_free);
    g_free(module->kernels);
    g_free(module->snapshot);
    g_free(module);
}

QnKernel *qn_module_kernel(QnModule *module, const QnSignature *signature, GError **error)
{
    size_t index = (size_t)(signature - module->artifact->signatures);
    g_assert(index < module->artifact->n_signatures);
    QnKernel *kernel = &module->kernels[index];
    if (!kernel->call && !(kernel->call = qn_call_new(signature, error)))
        return NULL;
    if (!begin_use(module, error))
        return NULL;
    if (!kernel->function && !(kernel->function = (void (*)(void))dlsym(module->handle, signature->name))) {
        qn_fail(error, QN_INTERNAL, "the program does not export %s", signature->name);
        return NULL;
    }
    return kernel;
}

void qn_kernel_call(QnKernel *kernel, const QnArgument *arguments)
{
    qn_call_run(kernel->call, kernel->function, arguments);
}
