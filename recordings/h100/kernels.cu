// Eleven kernels of different character, each launched once. kernels.csv has the metrics of eight.
#include <cstdio>
#include <cuda_fp16.h>
#include <mma.h>

constexpr int N = 1 << 24, SIDE = 1024, TILE = 32;
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void empty() {}

__global__ void copy(const float4 *from, float4 *to) { to[INDEX] = from[INDEX]; }

__global__ void saxpy(const float *x, float *y) { y[INDEX] += 3.f * x[INDEX]; }

template <class Real> __global__ void fused(Real *out, int steps) {
    Real a = INDEX, b = 1, c = 2, d = 3;
    for (int i = 0; i < steps; i++) a = a * Real(.5) + b, b = b * Real(.25) + c, c = c * Real(.125) + d, d = d * Real(.75) + a;
    out[INDEX] = a + b + c + d;
}

__global__ void tiled_product(const float *a, const float *b, float *c) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int at = 0; at < SIDE; at += TILE) {
        left[y][x] = a[row * SIDE + at + x], right[y][x] = b[(at + y) * SIDE + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * SIDE + column] = sum;
}

__global__ void tensor_product(const half *a, const half *b, float *c) {
    using namespace nvcuda::wmma;
    int warp = INDEX / 32, row = warp / (SIDE / 16) * 16, column = warp % (SIDE / 16) * 16;
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    for (int k = 0; k < SIDE; k += 16) {
        load_matrix_sync(left, a + row * SIDE + k, SIDE), load_matrix_sync(right, b + column * SIDE + k, SIDE);
        mma_sync(sum, left, right, sum);
    }
    store_matrix_sync(c + row * SIDE + column, sum, SIDE, mem_row_major);
}

__global__ void reduce(const float *from, float *total) {
    __shared__ float part[256];
    part[threadIdx.x] = from[INDEX];
    for (int width = 128; __syncthreads(), width; width /= 2)
        if (threadIdx.x < width) part[threadIdx.x] += part[threadIdx.x + width];
    if (!threadIdx.x) atomicAdd(total, part[0]);
}

__global__ void gather(const float *from, float *to) { to[INDEX] = from[INDEX * 2654435761u % N]; }

__global__ void divergent(unsigned *out) {
    unsigned seen[64] = {}, value = INDEX + 1;
    for (int steps = 0; value != 1 && steps < 200; steps++) value = value % 2 ? 3 * value + 1 : value / 2, seen[value % 64]++;
    out[INDEX] = seen[value % 64];
}

__global__ void transpose(const float *from, float *to) {
    __shared__ float tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = from[(blockIdx.y * TILE + y) * 2048 + blockIdx.x * TILE + x];
    __syncthreads();
    to[(blockIdx.x * TILE + y) * 2048 + blockIdx.y * TILE + x] = tile[x][y];
}

int main() {
    float *a, *b, *c;
    for (float **buffer : {&a, &b, &c}) cudaMalloc(buffer, 4 * N), cudaMemset(*buffer, 0, 4 * N);
    dim3 square(TILE, TILE);
    empty<<<1, 32>>>();
    copy<<<N / 4 / 256, 256>>>((float4 *)a, (float4 *)b);
    saxpy<<<N / 256, 256>>>(a, b);
    fused<<<2048, 256>>>(c, 256);
    fused<<<2048, 256>>>((double *)c, 256);
    tiled_product<<<dim3(SIDE / TILE, SIDE / TILE), square>>>(a, b, c);
    tensor_product<<<SIDE / 16 * SIDE / 16 / 4, 128>>>((half *)a, (half *)b, c);
    reduce<<<N / 4 / 256, 256>>>(a, c);
    gather<<<N / 4 / 256, 256>>>(a, b);
    divergent<<<1024, 256>>>((unsigned *)c);
    transpose<<<dim3(2048 / TILE, 2048 / TILE), square>>>(a, b);
    puts(cudaGetErrorString(cudaDeviceSynchronize()));
}
