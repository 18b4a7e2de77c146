/* Preloaded into the mpirun of a local group. mpirun listens on every address even when all its ranks are
 * on one host, and has no setting to stop it; this turns such a bind into one on loopback. */
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, __CONST_SOCKADDR_ARG given, socklen_t size)
{
    const struct sockaddr *address = given.__sockaddr__;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    if (size >= sizeof v4 && address->sa_family == AF_INET &&
        given.__sockaddr_in__->sin_addr.s_addr == INADDR_ANY) {
        v4 = *given.__sockaddr_in__;
        v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return (int)syscall(SYS_bind, fd, &v4, sizeof v4);
    }
    if (size >= sizeof v6 && address->sa_family == AF_INET6 &&
        IN6_IS_ADDR_UNSPECIFIED(&given.__sockaddr_in6__->sin6_addr)) {
        v6 = *given.__sockaddr_in6__;
        v6.sin6_addr = in6addr_loopback;
        return (int)syscall(SYS_bind, fd, &v6, sizeof v6);
    }
    return (int)syscall(SYS_bind, fd, address, size);
}
