#include "core/diagnose/device_findings.h"

#include <gmock/gmock.h>

#include "core/base/files.h"
#include "tests/support/onnx_text.h"

namespace quantscope::diagnose {
namespace {

Model model_at(const std::string& path, const std::string& weight, const std::string& branch) {
  Model model =
      model_of("g (float[1] x, bool c) => (float[1] y) <float[1] w = {" + weight +
               "}> { p = Mul(x, w) y = If(c) <then_branch = t () => (float[1] a) { a = " + branch +
               "(p) }, else_branch = e () => (float[1] b) { b = Neg(p) }> }");
  model.path = path;
  return model;
}

/// With a layer that is at 6 dB on a provider.
std::optional<Finding> finding_for(const Model& reference, const Model& candidate) {
  Analysis analysis;
  analysis.provenance.reference = {std::string(file_name(reference.path)), "float32"};
  analysis.provenance.candidate = {std::string(file_name(candidate.path)), "float32"};
  analysis.provenance.provider = ProviderRun{.name = "NPU"};
  LayerResult& layer = analysis.layers.emplace_back();
  layer.tensor = layer.node = "p";
  layer.accumulated.sqnr_db = 6;
  return provider_finding(analysis, reference, candidate);
}

TEST(ProviderFinding, DoesNotBlameTheProviderForTwoModelsOfOneName) {
  const Model first = model_at("v1/model.onnx", "2", "Abs");
  EXPECT_FALSE(finding_for(first, model_at("v2/model.onnx", "3", "Abs")).has_value());
  EXPECT_FALSE(finding_for(first, model_at("v2/model.onnx", "2", "Relu")).has_value());
}

TEST(ProviderFinding, BlamesItForOneModelUnderAnyName) {
  EXPECT_THAT(finding_for(model_at("model.onnx", "2", "Abs"), model_at("copy.onnx", "2", "Abs")),
              testing::Optional(testing::Field(&Finding::cause, "backend-fault")));
}

}  // namespace
}  // namespace quantscope::diagnose
