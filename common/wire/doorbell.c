#include "wire/doorbell.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    uint64_t group, rank, n_sent;
} Ring;

typedef struct {
    uint64_t announced;
    struct sockaddr_in address; /* where its rings come from */
} Peer;

struct QnDoorbell {
    int fd;
    uint32_t rank, n_ranks;
    QnDoorplate plate;
    Peer peers[];
};

static bool list_addresses(QnDoorplate *plate, GError **error)
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return qn_fail_errno(error, "cannot list this host's addresses");
    for (struct ifaddrs *i = interfaces; i && plate->n_addresses < G_N_ELEMENTS(plate->addresses);
         i = i->ifa_next)
        if (i->ifa_addr && i->ifa_addr->sa_family == AF_INET &&
            (i->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP)
            plate->addresses[plate->n_addresses++] = ((struct sockaddr_in *)i->ifa_addr)->sin_addr.s_addr;
    freeifaddrs(interfaces);
    return true;
}

static bool open_socket(QnDoorbell *bell, bool one_host, QnDoorplate *plate, GError **error)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_addr.s_addr = htonl(one_host ? INADDR_LOOPBACK : INADDR_ANY)};
    bell->fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (bell->fd < 0 || bind(bell->fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        getsockname(bell->fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        return qn_fail_errno(error, "cannot open a UDP socket");
    if (bell->rank != 0)
        return true;
    *plate =
        (QnDoorplate){.group = (uint64_t)g_random_int() << 32 | g_random_int(), .port = address.sin_port};
    if (one_host)
        plate->addresses[plate->n_addresses++] = address.sin_addr.s_addr;
    return one_host || list_addresses(plate, error);
}

QnDoorbell *qn_doorbell_new(uint32_t rank, uint32_t n_ranks, bool one_host, QnDoorplate *plate,
                            GError **error)
{
    QnDoorbell *bell = g_malloc0(sizeof *bell + n_ranks * sizeof(Peer));
    bell->rank = rank;
    bell->n_ranks = n_ranks;
    if (!open_socket(bell, one_host, plate, error)) {
        qn_doorbell_free(bell);
        return NULL;
    }
    bell->plate = *plate;
    return bell;
}

void qn_doorbell_free(QnDoorbell *bell)
{
    if (bell->fd >= 0)
        close(bell->fd);
    g_free(bell);
}

int qn_doorbell_fd(const QnDoorbell *bell)
{
    return bell->fd;
}

static void send_ring(const QnDoorbell *bell, const struct sockaddr_in *address, uint64_t n_sent)
{
    Ring ring = {bell->plate.group, bell->rank, n_sent};
    (void)sendto(bell->fd, &ring, sizeof ring, 0, (const struct sockaddr *)address, sizeof *address);
}

/* A node speaks first. It tries each of rank 0's addresses until a ring comes back from one of them. */
void qn_doorbell_ring(QnDoorbell *bell, uint32_t rank, uint64_t n_sent)
{
    if (bell->peers[rank].announced) {
        send_ring(bell, &bell->peers[rank].address, n_sent);
        return;
    }
    for (uint16_t i = 0; rank == 0 && i < bell->plate.n_addresses; i++)
        send_ring(bell,
                  &(struct sockaddr_in){.sin_family = AF_INET,
                                        .sin_port = bell->plate.port,
                                        .sin_addr.s_addr = bell->plate.addresses[i]},
                  n_sent);
}

void qn_doorbell_listen(QnDoorbell *bell)
{
    enum { BATCH = 16 };
    Ring rings[BATCH];
    struct sockaddr_in sources[BATCH];
    struct iovec vectors[BATCH];
    struct mmsghdr headers[BATCH];
    for (int i = 0; i < BATCH; i++) {
        vectors[i] = (struct iovec){&rings[i], sizeof *rings};
        headers[i].msg_hdr = (struct msghdr){
            .msg_name = &sources[i], .msg_namelen = sizeof *sources, .msg_iov = &vectors[i], .msg_iovlen = 1};
    }
    int count = recvmmsg(bell->fd, headers, BATCH, 0, NULL);
    for (int i = 0; i < count; i++) {
        const Ring *ring = &rings[i];
        if (headers[i].msg_len == sizeof *ring && ring->group == bell->plate.group &&
            ring->rank < bell->n_ranks && ring->n_sent > bell->peers[ring->rank].announced)
            bell->peers[ring->rank] = (Peer){ring->n_sent, sources[i]};
    }
}

uint64_t qn_doorbell_announced(const QnDoorbell *bell, uint32_t rank)
{
    return bell->peers[rank].announced;
}
