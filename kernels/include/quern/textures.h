/* Textures and surfaces are declared, so that a program's other kernels can run, and refused where reached.
 */
#pragma once

#include "host_api.h"

enum cudaChannelFormatKind {
    cudaChannelFormatKindSigned,
    cudaChannelFormatKindUnsigned,
    cudaChannelFormatKindFloat
};
enum cudaTextureAddressMode {
    cudaAddressModeWrap,
    cudaAddressModeClamp,
    cudaAddressModeMirror,
    cudaAddressModeBorder
};
enum cudaTextureFilterMode { cudaFilterModePoint, cudaFilterModeLinear };
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
enum { cudaTextureType1D = 1, cudaTextureType2D, cudaTextureType3D };

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t, CUtexObject, CUsurfObject;

enum cudaResourceType : int;
struct cudaResourceDesc {
};
struct cudaTextureDesc {
};

struct cudaChannelFormatDesc {
    int x, y, z, w;
    cudaChannelFormatKind f;
};

template <class Texel = void, class... Arguments>
inline cudaChannelFormatDesc cudaCreateChannelDesc(Arguments...)
{
    return {};
}

namespace quern
{
/* The backend puts this for the `texture<...>` of programs from before CUDA 12. */
template <class Texel, int Type = cudaTextureType1D, cudaTextureReadMode Mode = cudaReadModeElementType>
struct Texture {
};
} // namespace quern

#define QUERN_FETCH(name, feature)                                                                           \
    template <class Texel, class... Arguments> inline Texel name(unsigned long long, Arguments...)           \
    {                                                                                                        \
        quern_unsupported_##feature();                                                                       \
        return {};                                                                                           \
    }                                                                                                        \
    template <class Texel, class... Arguments> inline void name(Texel *, unsigned long long, Arguments...)   \
    {                                                                                                        \
        quern_unsupported_##feature();                                                                       \
    }                                                                                                        \
    template <class Texel, int Type, cudaTextureReadMode Mode, class... Arguments>                           \
    inline Texel name(quern::Texture<Texel, Type, Mode>, Arguments...)                                       \
    {                                                                                                        \
        return name<Texel>(0ULL);                                                                            \
    }
#define QUERN_SURFACE(name)                                                                                  \
    QUERN_FETCH(name##read, surfaces)                                                                        \
    template <class Texel, class... Arguments> inline void name##write(Texel, Arguments...)                  \
    {                                                                                                        \
        quern_unsupported_surfaces();                                                                        \
    }

QUERN_FETCH(tex1Dfetch, textures)
QUERN_FETCH(tex1D, textures)
QUERN_FETCH(tex2D, textures)
QUERN_FETCH(tex3D, textures)
QUERN_FETCH(tex1DLod, textures)
QUERN_FETCH(tex2DLod, textures)
QUERN_FETCH(tex3DLod, textures)
QUERN_FETCH(tex2DGrad, textures)
QUERN_FETCH(tex1DLayered, textures)
QUERN_FETCH(tex2DLayered, textures)
QUERN_FETCH(tex2Dgather, textures)
QUERN_FETCH(texCubemap, textures)
QUERN_FETCH(texCubemapLayered, textures)
QUERN_SURFACE(surf1D)
QUERN_SURFACE(surf2D)
QUERN_SURFACE(surf3D)
QUERN_SURFACE(surf2DLayered)
