// Times CUB on the rows named as arguments, or on all of them.
//
//   nvcc -O3 -std=c++17 -arch=native -o cub_peer cub_peer.cu && ./cub_peer saxpy sum cumsum

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>

#include "timing.cuh"

constexpr float kFactor = 1.23f;
// As in benches/ratios/rows/cliffs.rs.
constexpr int kManyBins = 4097;
constexpr int kLenForManyBins = 1 << 26;

struct Saxpy {
  float a;
  __device__ float operator()(float x, float y) const { return fmaf(a, x, y); }
};

double saxpy() {
  RandomVector<> x(1), y(2);
  // The wrapper allows CUB its bulk copies through shared memory.
  auto function = cuda::proclaim_copyable_arguments(Saxpy{kFactor});
  auto call = [&] {
    succeed(cub::DeviceTransform::Transform(cuda::std::make_tuple(x.data, y.data), y.data, kLen, function));
  };
  double expected = double{kFactor} * x.at(kLen - 1) + y.at(kLen - 1);
  call();
  expect(y.at(kLen - 1), expected, 1e-6);
  return between_events(call);
}

double sum() {
  RandomVector<> x(1), out(2);
  return with_scratch(
      [&](void* scratch, size_t& bytes) { return cub::DeviceReduce::Sum(scratch, bytes, x.data, out.data, kLen); },
      [&] { return out.at(0); });
}

double cumsum() {
  RandomVector<> x(1), out(2);
  return with_scratch(
      [&](void* scratch, size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, x.data, out.data, kLen);
      },
      [&] { return out.at(kLen - 1); });
}

// The counts have 32 bits, which is CUB's fastest.
template <typename T, typename Level>
double histogram(int len, int bins, Level high, float low, float span) {
  RandomVector<T> x(1, low, span);
  Buffer<unsigned> counts(bins);
  auto total = [&] {
    double sum = 0;
    for (int bin = 0; bin < bins; bin++) sum += counts.at(bin);
    return sum;
  };
  return with_scratch(
      [&](void* scratch, size_t& bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, x.data, counts.data, bins + 1, Level{0}, high, len);
      },
      total, len);
}

double many_bins(float low, float span) { return histogram<float>(kLenForManyBins, kManyBins, 1.0f, low, span); }

template <typename T>
struct AtLeast {
  T least;
  __device__ bool operator()(const T& value) const { return value >= least; }
};

// The count stays on the GPU, though ironwarp waits for its own.
template <typename T>
double filter(float span) {
  RandomVector<T> x(1, 0, span);
  Buffer<T> kept(kLen);
  Buffer<int> count(1);
  AtLeast<T> upper_half{T(span / 2)};
  return with_scratch(
      [&](void* scratch, size_t& bytes) {
        return cub::DeviceSelect::If(scratch, bytes, x.data, kept.data, count.data, kLen, upper_half);
      },
      [&] { return count.at(0); });
}

int main(int count, char** arguments) {
  const Rows rows = {
      {"saxpy", saxpy},
      {"sum", sum},
      {"cumsum", cumsum},
      {"histogram-u8", [] { return histogram<uint8_t>(kLen, 256, 256, 0, 256); }},
      {"histogram-uniform", [] { return many_bins(0, 1); }},
      {"histogram-clustered", [] { return many_bins(0.5f, 0.002f); }},
      {"histogram-constant", [] { return many_bins(0.5f, 0); }},
      {"filter-f32", [] { return filter<float>(1); }},
      {"filter-u8", [] { return filter<uint8_t>(256); }},
  };
  report("CUB", rows, count, arguments);
}
