#include "core/passes/catalogue.h"

#include <algorithm>

#include "core/base/strings.h"
#include "core/passes/passes.h"

namespace quantscope::passes {
namespace {

constexpr auto kGeneral = R"(
onnx_convert_opset_version: {target_opset_version: 21}
onnx_simplify: {simplify: true}
onnx_remove_input_init: {remove_input_init: true}
onnx_copy_bias_init: {shared_bias_op_types: [Conv, ConvTranspose, Gemm]}
onnx_optimize_with_ort: {optimize_with_ort: true}
onnx_fold_batch_norm: {fold_batch_norm: true}
onnx_fuse_instance_norm: {fuse_instance_norm: true}
onnx_fuse_l2_norm: {fuse_l2_norm: true}
onnx_fuse_gelu: {fuse_gelu: true}
onnx_fuse_layer_norm: {fuse_layer_norm: true})";

constexpr auto kMoreForXint8 = R"(
onnx_convert_split_to_slice: {convert_split_to_slice: true}
onnx_convert_bn_to_conv: {convert_bn_to_conv: true}
onnx_convert_reduce_mean_to_global_avg_pool: {convert_reduce_mean_to_global_avg_pool: true}
onnx_split_large_kernel_pool: {split_large_kernel_pool: true})";

}  // namespace

std::span<const Pass> all_passes() {
  static const std::vector<Pass> kPasses = {
      convert_opset_version(),
      simplify(),
      optimize_with_ort(),
      remove_input_init(),
      fix_shapes(),
      copy_shared_init(),
      copy_bias_init(),
      fold_batch_norm(),
      fold_batch_norm_after_concat(),
      convert_bn_to_conv(),
      convert_clip_to_relu(),
      convert_reduce_mean_to_global_avg_pool(),
      convert_split_to_slice(),
      split_large_kernel_pool(),
      fuse_gelu(),
      fuse_layer_norm(),
      fuse_instance_norm(),
      fuse_l2_norm(),
      fold_div_into_matmul(),
      convert_nchw_to_nhwc(),
      convert_fp16_to_fp32(),
      cross_layer_equalization(),
      align_scale(),
      adjust_bias_scale(),
      constrain_per_channel_weight_scale(),
      remove_qdq_between_op_types(),
      insert_clip_before_bfloat16_qdq(),
      replace_bfloat16_qdq_with_cast(),
      remove_bfloat16_cast(),
      set_node_attributes(),
      xint8_adjust(),
      xint8_simulate(),
  };
  return kPasses;
}

const Pass* find_pass(std::string_view name) {
  for (const Pass& pass : all_passes()) {
    if (name == pass.name || name == pass.full_name()) return &pass;
  }
  return nullptr;
}

std::span<const PassTemplate> all_templates() {
  static const std::vector<PassTemplate> kTemplates = {
      {{"a8w8", "a16w8", "bf16", "bfp16", "general"}, kGeneral},
      {{"xint8"}, std::string(kGeneral) + kMoreForXint8}};
  return kTemplates;
}

const PassTemplate* find_template(std::string_view name) {
  for (const PassTemplate& each : all_templates()) {
    if (std::ranges::count(each.names, lower_case(name)) > 0) return &each;
  }
  return nullptr;
}

}  // namespace quantscope::passes
