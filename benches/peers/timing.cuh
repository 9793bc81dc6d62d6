// What the CUB peers share: their inputs, the method of timing, and the lines that they print.

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

// As in benches/ratios/contest.rs.
constexpr int kSamples = 15;
constexpr int kLaunchesBetweenEvents = 5;

constexpr int kLen = 1 << 28;

void succeed(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void expect(double found, double expected, double tolerance) {
  if (!(std::abs(found - expected) <= tolerance * std::abs(expected))) {
    throw std::runtime_error("found " + std::to_string(found) + ", expected " + std::to_string(expected));
  }
}

// Uniform on [low, low + span), from the SplitMix64 hash of the index.
template <typename T>
__global__ void randomise(T* values, uint64_t seed, float low, float span) {
  uint64_t index = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  uint64_t bits = ((seed << 32) + index) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  values[index] = T(float(bits >> 40) / (1 << 24) * span + low);
}

template <typename T>
struct Buffer {
  T* data = nullptr;

  explicit Buffer(size_t len) { succeed(cudaMalloc(&data, len * sizeof(T))); }
  Buffer(const Buffer&) = delete;
  ~Buffer() { cudaFree(data); }

  T at(size_t index) const {
    T value;
    succeed(cudaMemcpy(&value, data + index, sizeof(T), cudaMemcpyDeviceToHost));
    return value;
  }
};

template <typename T = float>
struct RandomVector : Buffer<T> {
  explicit RandomVector(uint64_t seed, float low = 0, float span = 1) : Buffer<T>(kLen) {
    randomise<<<kLen / 256, 256>>>(this->data, seed, low, span);
    succeed(cudaGetLastError());
  }
};

// The median microseconds per call.
template <typename Call>
double between_events(Call call) {
  cudaEvent_t start, end;
  succeed(cudaEventCreate(&start));
  succeed(cudaEventCreate(&end));
  std::vector<double> samples;
  for (int sample = 0; sample <= kSamples; sample++) {
    // Not timed: it keeps the GPU busy until the first timed launch arrives.
    call();
    succeed(cudaEventRecord(start));
    for (int launch = 0; launch < kLaunchesBetweenEvents; launch++) call();
    succeed(cudaEventRecord(end));
    succeed(cudaEventSynchronize(end));
    float milliseconds;
    succeed(cudaEventElapsedTime(&milliseconds, start, end));
    // The first is the warm-up.
    if (sample > 0) samples.push_back(milliseconds * 1e3 / kLaunchesBetweenEvents);
  }
  succeed(cudaEventDestroy(start));
  succeed(cudaEventDestroy(end));
  std::sort(samples.begin(), samples.end());
  return samples[kSamples / 2];
}

// Times an algorithm that takes scratch memory and whose `total` should come to about `expected`.
template <typename Algorithm, typename Total>
double with_scratch(Algorithm algorithm, Total total, double expected = kLen / 2.0) {
  size_t bytes = 0;
  succeed(algorithm(nullptr, bytes));
  Buffer<char> scratch(bytes);
  auto call = [&] { succeed(algorithm(scratch.data, bytes)); };
  call();
  expect(total(), expected, 1e-3);
  return between_events(call);
}

using Rows = std::map<std::string, double (*)()>;

// Prints a line for each row that the arguments name, or for all: key, peer, and microseconds or an error.
void report(const char* peer, const Rows& rows, int count, char** arguments) {
  std::vector<std::string> keys(arguments + 1, arguments + count);
  if (keys.empty()) {
    for (const auto& row : rows) keys.push_back(row.first);
  }
  for (const auto& key : keys) {
    try {
      if (rows.count(key) == 0) throw std::runtime_error("there is no such row");
      std::printf("%s\t%s\t%.3f\n", key.c_str(), peer, rows.at(key)());
    } catch (const std::exception& error) {
      std::printf("%s\t%s\t%s\n", key.c_str(), peer, error.what());
    }
  }
}
