#include "blas/cublas/columns.h"

#define EXCHANGE(a, b)                                                                                       \
    do {                                                                                                     \
        __auto_type held = (a);                                                                              \
        (a) = (b);                                                                                           \
        (b) = held;                                                                                          \
    } while (false)

static void conjugate_factors(QnBlasCall *call)
{
    if (qn_blas_call_is_double(call)) {
        call->alpha.doubles[1] *= -1;
        call->beta.doubles[1] *= -1;
    } else {
        call->alpha.floats[1] *= -1;
        call->beta.floats[1] *= -1;
    }
}

/* With S for what is stored, Aᴴ and a Hermitian A both come to conj(S), which no routine takes. But
 * Y = α conj(S) X + βY is the conjugate of a product with S. */
static bool turn_product_with_vector(QnBlasCall *call)
{
    uint8_t *trans = &call->choices[QN_BLAS_TRANS_A];
    bool conjugates = *trans == QN_BLAS_CONJUGATE || call->routine->traits & QN_BLAS_HERMITIAN;
    *trans = *trans == QN_BLAS_NONE ? QN_BLAS_TRANSPOSE : QN_BLAS_NONE;
    EXCHANGE(call->sizes[QN_BLAS_KL], call->sizes[QN_BLAS_KU]);
    if (conjugates)
        conjugate_factors(call);
    return conjugates;
}

/* (X Yᴴ)ᵀ is conj(Y) conj(X)ᴴ. Where the update is symmetric in X and Y, α and its conjugate change places
 * instead of the vectors. */
static bool turn_update_by_vectors(QnBlasCall *call)
{
    if (qn_blas_call_result_form(call) == QN_FORM_MATRIX)
        EXCHANGE(call->operands[0], call->operands[1]);
    else
        conjugate_factors(call);
    return call->routine->traits & QN_BLAS_HERMITIAN;
}

static void turn_rank_k_update(QnBlasCall *call)
{
    uint8_t *trans = &call->choices[QN_BLAS_TRANS_A];
    bool is_hermitian = call->routine->traits & QN_BLAS_HERMITIAN;
    *trans = *trans != QN_BLAS_NONE ? QN_BLAS_NONE : is_hermitian ? QN_BLAS_CONJUGATE : QN_BLAS_TRANSPOSE;
    if (is_hermitian)
        conjugate_factors(call);
}

bool qn_blas_call_to_columns(QnBlasCall *call)
{
    const QnRoutine *routine = call->routine;
    if (!qn_routine_takes_choice(routine, QN_BLAS_LAYOUT) || call->choices[QN_BLAS_LAYOUT] == QN_BLAS_COLUMN)
        return false;
    call->choices[QN_BLAS_LAYOUT] = QN_BLAS_COLUMN;
    call->choices[QN_BLAS_TRIANGLE] ^= 1;
    call->choices[QN_BLAS_SIDE] ^= 1;
    if (qn_routine_takes_size(routine, QN_BLAS_M))
        EXCHANGE(call->sizes[QN_BLAS_M], call->sizes[QN_BLAS_N]);

    if (qn_blas_call_result_form(call) == QN_FORM_VECTOR)
        return turn_product_with_vector(call);
    if (routine->operands[0].form == QN_FORM_VECTOR)
        return turn_update_by_vectors(call);
    if (qn_blas_call_result_form(call) == QN_FORM_SQUARE) {
        turn_rank_k_update(call);
    } else if (qn_routine_takes_choice(routine, QN_BLAS_TRANS_B)) {
        EXCHANGE(call->operands[0], call->operands[1]);
        EXCHANGE(call->choices[QN_BLAS_TRANS_A], call->choices[QN_BLAS_TRANS_B]);
    }
    return false;
}
