#include "cluster/door.h"

#include "link/rendezvous.h"

#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/un.h>

struct QnDoor {
    int fd;
    guint watch;
    GPtrArray *visitors;
    bool (*on_join)(const QnCaller *caller, void *context);
    void *context;
};

/* A link that has connected and not yet said which group it is. */
typedef struct {
    QnDoor *door;
    QnCaller caller;
} Visitor;

static void visitor_free(void *data)
{
    Visitor *visitor = data;
    g_clear_pointer(&visitor->caller.channel, qn_channel_free);
    g_free(visitor);
}

static void on_gone(void *context)
{
    g_ptr_array_remove(((Visitor *)context)->door->visitors, context);
}

static void on_message(const QnMessage *message, void *context)
{
    Visitor *visitor = context;
    g_autoptr(GBytes) version = g_bytes_new_static(QN_WIRE_VERSION, sizeof QN_WIRE_VERSION);
    visitor->caller.number = message->ticket;
    visitor->caller.n_nodes = message->rank;
    if (message->type != QN_MESSAGE_JOIN || !g_bytes_equal(version, message->body))
        g_message("refused a quern-link that is not of version " QN_WIRE_VERSION
                  "; after an upgrade, restart the gateway");
    else if (visitor->door->on_join(&visitor->caller, visitor->door->context))
        visitor->caller.channel = NULL;
    on_gone(visitor);
}

static gboolean on_call(int fd, GIOCondition condition G_GNUC_UNUSED, void *context)
{
    QnDoor *door = context;
    int accepted = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    if (accepted < 0)
        return G_SOURCE_CONTINUE;
    struct ucred peer = {0};
    getsockopt(accepted, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    Visitor *visitor =
        g_memdup2(&(Visitor){door, {.channel = qn_channel_new(accepted), .pid = peer.pid}}, sizeof(Visitor));
    g_ptr_array_add(door->visitors, visitor);
    qn_channel_attach(visitor->caller.channel, on_message, on_gone, visitor);
    return G_SOURCE_CONTINUE;
}

QnDoor *qn_door_open(const char *scratch_folder, bool (*on_join)(const QnCaller *caller, void *context),
                     void *context, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (g_snprintf(address.sun_path, sizeof address.sun_path, "%s/" QN_LINK_SOCKET, scratch_folder) >=
        (int)sizeof address.sun_path) {
        qn_fail(error, QN_INTERNAL, "the path of %s is too long for a socket; set a shorter TMPDIR",
                g_get_tmp_dir());
        return NULL;
    }
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0) {
        qn_fail_errno(error, "cannot listen at %s", address.sun_path);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    QnDoor *door = g_new0(QnDoor, 1);
    *door = (QnDoor){fd, g_unix_fd_add(fd, G_IO_IN, on_call, door),
                     g_ptr_array_new_with_free_func(visitor_free), on_join, context};
    return door;
}

void qn_door_close(QnDoor *door)
{
    g_source_remove(door->watch);
    close(door->fd);
    g_ptr_array_unref(door->visitors);
    g_free(door);
}
