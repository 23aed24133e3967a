/* What only a C compiler can know: MPI's handles, and the layout of MUMPS's structure.
 * ffi.rs declares and documents these functions. An error in an MPI call ends the whole job. */

#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>

#include <dmumps_c.h>
#include <mpi.h>
#include <unistd.h>

_Static_assert(sizeof(MUMPS_INT) == sizeof(int32_t), "gdag needs a MUMPS with 32-bit indices");

/* The longest sleep of a waiting rank, in microseconds. */
#define LONGEST_NAP 20000.0

int gdag_mpi_start(int *rank, int *ranks) {
    int started, threads;
    MPI_Initialized(&started);
    if (started) return 1;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threads);
    if (threads < MPI_THREAD_SERIALIZED) {
        MPI_Finalize();
        return 2;
    }
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, ranks);
    return 0;
}

void gdag_mpi_stop(void) { MPI_Finalize(); }

/* A blocking broadcast would spin, on cores that the first rank could use to read, order and
 * assemble. Sleeping for a small share of the wait so far adds only that share to it. */
void gdag_mpi_broadcast(void *data, int bytes) {
    MPI_Request request;
    MPI_Ibcast(data, bytes, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
    for (double start = MPI_Wtime();;) {
        int done;
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        if (done) return;
        double nap = 1e6 * (MPI_Wtime() - start) / 32;
        if (nap > 10) usleep(nap < LONGEST_NAP ? nap : LONGEST_NAP);
    }
}

void gdag_mpi_gather(uint64_t own, uint64_t *all) {
    MPI_Allgather(&own, 1, MPI_UINT64_T, all, 1, MPI_UINT64_T, MPI_COMM_WORLD);
}

uint64_t gdag_mpi_sum_on_machine(uint64_t own) {
    MPI_Comm machine;
    uint64_t sum;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Allreduce(&own, &sum, 1, MPI_UINT64_T, MPI_SUM, machine);
    MPI_Comm_free(&machine);
    return sum;
}

uint64_t gdag_peak_bytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
    return usage.ru_maxrss;
#else
    return 1024 * (uint64_t)usage.ru_maxrss;
#endif
}

void gdag_mumps_run(DMUMPS_STRUC_C *mumps, int job) {
    mumps->job = job;
    dmumps_c(mumps);
}

DMUMPS_STRUC_C *gdag_mumps_new(int symmetry) {
    DMUMPS_STRUC_C *mumps = calloc(1, sizeof *mumps);
    if (!mumps) MPI_Abort(MPI_COMM_WORLD, 1);
    mumps->sym = symmetry;
    mumps->par = 1; /* The first rank takes a share of the factor too. */
    mumps->comm_fortran = MPI_Comm_c2f(MPI_COMM_WORLD);
    gdag_mumps_run(mumps, -1);
    /* It would print to standard output, which belongs to the user's program. */
    for (int stream = 0; stream < 4; stream++) mumps->icntl[stream] = 0;
    return mumps;
}

void gdag_mumps_free(DMUMPS_STRUC_C *mumps) {
    gdag_mumps_run(mumps, -2);
    free(mumps);
}

void gdag_mumps_set(DMUMPS_STRUC_C *mumps, int index, int value) { mumps->icntl[index - 1] = value; }

int gdag_mumps_own_info(const DMUMPS_STRUC_C *mumps, int index) { return mumps->info[index - 1]; }

int gdag_mumps_info(const DMUMPS_STRUC_C *mumps, int index) { return mumps->infog[index - 1]; }

double gdag_mumps_real_info(const DMUMPS_STRUC_C *mumps, int index) { return mumps->rinfog[index - 1]; }

void gdag_mumps_set_matrix(DMUMPS_STRUC_C *mumps, int size, int32_t *order, int64_t entries,
                           int32_t *rows, int32_t *columns, double *values) {
    mumps->n = mumps->lrhs = size;
    mumps->perm_in = order;
    mumps->nnz = entries;
    mumps->irn = rows;
    mumps->jcn = columns;
    mumps->a = values;
}

void gdag_mumps_set_sides(DMUMPS_STRUC_C *mumps, int count, double *sides) {
    mumps->nrhs = count;
    mumps->rhs = sides;
}

void gdag_mumps_set_entries(DMUMPS_STRUC_C *mumps, int entries, int32_t *starts, int32_t *rows,
                            double *values) {
    mumps->nz_rhs = entries;
    mumps->irhs_ptr = starts;
    mumps->irhs_sparse = rows;
    mumps->rhs_sparse = values;
}
