/* Does for MPI_Sendrecv of doubles what a CUDA-aware MPI does, and insists on device addresses. */
#include <mpi.h>
#include <stdlib.h>

int cuMemGetAddressRange_v2(void **base, size_t *size, const void *address);
int cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes);
int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes);

int MPI_Sendrecv(const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag, void *in, int in_count,
                 MPI_Datatype in_type, int from, int in_tag, MPI_Comm ranks, MPI_Status *status) {
    double sent[out_count], received[in_count];
    void *base;
    size_t size;
    if (cuMemGetAddressRange_v2(&base, &size, out) || cuMemcpyDtoH_v2(sent, out, sizeof sent))
        abort();
    PMPI_Sendrecv(sent, out_count, out_type, to, out_tag, received, in_count, in_type, from, in_tag, ranks, status);
    if (cuMemcpyHtoD_v2(in, received, sizeof received))
        abort();
    return MPI_SUCCESS;
}
