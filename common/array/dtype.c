#include "array/dtype.h"

#include <glib.h>

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN && sizeof(size_t) == 8);

const QnDtypeInfo qn_dtypes[QN_N_DTYPES] = {
    [QN_BOOL] = {"bool", 1, QN_CLASS_BOOL, QN_BOOL, QN_BOOL},
    [QN_INT8] = {"int8", 1, QN_CLASS_SIGNED, QN_INT8, QN_INT8},
    [QN_INT16] = {"int16", 2, QN_CLASS_SIGNED, QN_INT16, QN_INT16},
    [QN_INT32] = {"int32", 4, QN_CLASS_SIGNED, QN_INT32, QN_INT32},
    [QN_INT64] = {"int64", 8, QN_CLASS_SIGNED, QN_INT64, QN_INT64},
    [QN_UINT8] = {"uint8", 1, QN_CLASS_UNSIGNED, QN_UINT8, QN_UINT8},
    [QN_UINT16] = {"uint16", 2, QN_CLASS_UNSIGNED, QN_UINT16, QN_UINT16},
    [QN_UINT32] = {"uint32", 4, QN_CLASS_UNSIGNED, QN_UINT32, QN_UINT32},
    [QN_UINT64] = {"uint64", 8, QN_CLASS_UNSIGNED, QN_UINT64, QN_UINT64},
    [QN_FLOAT16] = {"float16", 2, QN_CLASS_FLOAT, QN_FLOAT16, QN_FLOAT16},
    [QN_BFLOAT16] = {"bfloat16", 2, QN_CLASS_FLOAT, QN_BFLOAT16, QN_UINT16},
    [QN_FLOAT32] = {"float32", 4, QN_CLASS_FLOAT, QN_FLOAT32, QN_FLOAT32},
    [QN_FLOAT64] = {"float64", 8, QN_CLASS_FLOAT, QN_FLOAT64, QN_FLOAT64},
    [QN_COMPLEX64] = {"complex64", 8, QN_CLASS_COMPLEX, QN_FLOAT32, QN_COMPLEX64},
    [QN_COMPLEX128] = {"complex128", 16, QN_CLASS_COMPLEX, QN_FLOAT64, QN_COMPLEX128},
};

QnDtype qn_dtype_named(const char *name)
{
    for (QnDtype dtype = QN_BOOL; dtype < QN_N_DTYPES; dtype++)
        if (g_str_equal(qn_dtypes[dtype].name, name))
            return dtype;
    return QN_NO_DTYPE;
}

QnDtype qn_dtype_of(QnDtypeClass class, size_t size_bytes)
{
    for (QnDtype dtype = QN_BOOL; dtype < QN_N_DTYPES; dtype++)
        if (qn_dtypes[dtype].class == class && qn_dtypes[dtype].size_bytes == size_bytes)
            return dtype;
    return QN_NO_DTYPE;
}

QnDtype qn_dtype_meant(const char *name)
{
    static const char *const aliases[QN_N_DTYPES][4] = {
        [QN_INT8] = {"char", "i8"},
        [QN_INT16] = {"short", "i16", "i2"},
        [QN_INT32] = {"int", "i32", "i4"},
        [QN_INT64] = {"long", "i64"},
        [QN_UINT8] = {"uchar", "u8", "byte"},
        [QN_UINT16] = {"ushort", "u16", "u2"},
        [QN_UINT32] = {"uint", "u32", "u4"},
        [QN_UINT64] = {"ulong", "u64", "size_t"},
        [QN_FLOAT16] = {"half", "f16", "f2"},
        [QN_BFLOAT16] = {"bf16"},
        [QN_FLOAT32] = {"float", "f32", "f4"},
        [QN_FLOAT64] = {"double", "f64", "f8"},
    };
    for (QnDtype dtype = QN_BOOL; dtype < QN_N_DTYPES; dtype++)
        if (g_strv_contains(aliases[dtype], name))
            return dtype;
    return QN_NO_DTYPE;
}
