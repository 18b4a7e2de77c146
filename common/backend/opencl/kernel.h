/* A kernel, with all that a launch needs to know about it, so that launches ask the driver nothing. */
#pragma once

#include "backend/opencl/device.h"

/* What the driver now holds for one parameter. */
typedef struct {
    bool is_constant; /* the parameter points to __constant memory */
    bool is_set;
    uint64_t key; /* a buffer's serial, or a size of local memory */
    void *bytes;  /* a number or value */
} QnClBinding;

struct QnKernel {
    const QnDevice *device;
    const QnSignature *signature;
    cl_kernel handle;
    size_t required_local[3]; /* from reqd_work_group_size, or all 0 */
    size_t max_work_group_size;
    uint64_t static_local_bytes;
    QnClBinding *bindings;
    GHashTable *generated; /* the shapes that the driver has generated code for: see shape.h */
};

QnKernel *qn_cl_kernel_new(const QnDevice *device, cl_program program, const QnSignature *signature,
                           GError **error);
void qn_cl_kernel_free(QnKernel *kernel);
