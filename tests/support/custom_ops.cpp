// A library for --custom-ops with one operator, test.quantscope::RoundToQuarters, which rounds
// float32 values to multiples of 1/4, ties to even.

#include <onnxruntime_c_api.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <vector>

namespace quantscope {
namespace {

constexpr uint32_t kApiVersion = 17;

OrtStatus* round_to_quarters(void* kernel, OrtKernelContext* context) noexcept {
  const OrtApi& api = *static_cast<const OrtApi*>(kernel);
  const OrtValue* input = nullptr;
  if (OrtStatus* failure = api.KernelContext_GetInput(context, 0, &input)) return failure;
  OrtTensorTypeAndShapeInfo* info = nullptr;
  if (OrtStatus* failure = api.GetTensorTypeAndShape(input, &info)) return failure;
  const std::shared_ptr<void> release_info(info, api.ReleaseTensorTypeAndShapeInfo);
  size_t count = 0;
  if (OrtStatus* failure = api.GetTensorShapeElementCount(info, &count)) return failure;
  size_t rank = 0;
  if (OrtStatus* failure = api.GetDimensionsCount(info, &rank)) return failure;
  std::vector<int64_t> shape(rank);
  if (OrtStatus* failure = api.GetDimensions(info, shape.data(), rank)) return failure;

  OrtValue* output = nullptr;
  if (OrtStatus* failure = api.KernelContext_GetOutput(context, 0, shape.data(), rank, &output)) {
    return failure;
  }
  void* from = nullptr;
  if (OrtStatus* failure = api.GetTensorMutableData(const_cast<OrtValue*>(input), &from)) {
    return failure;
  }
  void* to = nullptr;
  if (OrtStatus* failure = api.GetTensorMutableData(output, &to)) return failure;
  const auto* x = static_cast<const float*>(from);
  std::transform(x, x + count, static_cast<float*>(to),
                 [](float value) { return std::nearbyint(4 * value) / 4; });
  return nullptr;
}

OrtCustomOp describe_operator() {
  constexpr auto kOne = [](const OrtCustomOp*) noexcept -> size_t { return 1; };
  constexpr auto kFloat = [](const OrtCustomOp*, size_t) noexcept {
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
  };
  constexpr auto kRequired = [](const OrtCustomOp*, size_t) noexcept {
    return INPUT_OUTPUT_REQUIRED;
  };
  OrtCustomOp op{.version = kApiVersion};
  op.GetName = [](const OrtCustomOp*) noexcept { return "RoundToQuarters"; };
  op.GetExecutionProviderType = [](const OrtCustomOp*) noexcept { return "CPUExecutionProvider"; };
  op.GetInputTypeCount = op.GetOutputTypeCount = kOne;
  op.GetInputType = op.GetOutputType = kFloat;
  op.GetInputCharacteristic = op.GetOutputCharacteristic = kRequired;
  op.GetInputMemoryType = [](const OrtCustomOp*, size_t) noexcept { return OrtMemTypeDefault; };
  // The kernel has no state but the API that it calls.
  op.CreateKernelV2 = [](const OrtCustomOp*, const OrtApi* api, const OrtKernelInfo*,
                         void** kernel) noexcept -> OrtStatus* {
    *kernel = const_cast<OrtApi*>(api);
    return nullptr;
  };
  op.KernelComputeV2 = round_to_quarters;
  op.KernelDestroy = [](void*) noexcept {};
  return op;
}

}  // namespace
}  // namespace quantscope

// NOLINTNEXTLINE(readability-identifier-naming): the name that ONNX Runtime looks for
extern "C" OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* base) {
  static const OrtCustomOp kOperator = quantscope::describe_operator();
  const OrtApi& api = *base->GetApi(quantscope::kApiVersion);
  // Never released: it must outlive every session.
  static OrtCustomOpDomain* domain = nullptr;
  static OrtStatus* const kFailure = [&] {
    OrtStatus* failure = api.CreateCustomOpDomain("test.quantscope", &domain);
    return failure ? failure : api.CustomOpDomain_Add(domain, &kOperator);
  }();
  if (kFailure) return kFailure;
  return api.AddCustomOpDomain(options, domain);
}
