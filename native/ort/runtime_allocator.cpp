#include "native/ort/runtime_allocator.h"

#include <cstdint>
#include <new>

namespace quantscope::native {
namespace {

/// What the kernels expect. Some also read up to this far past a buffer's end.
constexpr size_t kAlignment = 64;

/// The byte before the aligned address tells how far into its block that is.
void* allocate(OrtAllocator* /*allocator*/, size_t size) {
  if (size > SIZE_MAX - 2 * kAlignment) throw std::bad_alloc();
  auto* block = static_cast<uint8_t*>(operator new(size + 2 * kAlignment));
  const size_t offset = kAlignment - reinterpret_cast<uintptr_t>(block) % kAlignment;
  block[offset - 1] = static_cast<uint8_t>(offset);
  return block + offset;
}

void release(OrtAllocator* /*allocator*/, void* memory) {
  auto* aligned = static_cast<uint8_t*>(memory);
  if (aligned != nullptr) operator delete(aligned - aligned[-1]);
}

}  // namespace

void register_allocator(const Api& api, OrtEnv* env) {
  // A process has one environment, which tensors may outlive: hence these are never freed.
  static const OrtMemoryInfo* const kInfo =
      api.create(api->ReleaseMemoryInfo, api->CreateCpuMemoryInfo, OrtDeviceAllocator,
                 OrtMemTypeDefault)
          .release();
  static OrtAllocator allocator = {
      .version = Api::kOldest, .Alloc = allocate, .Free = release, .Info = [](const OrtAllocator*) {
        return kInfo;
      }};
  // It fails if it was registered before, and sessions work either way.
  if (OrtStatus* status = api->RegisterAllocator(env, &allocator)) api->ReleaseStatus(status);
}

}  // namespace quantscope::native
