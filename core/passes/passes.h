#pragma once

#include "core/passes/pass.h"

// Each has a file of its name, in `float` or in `qdq`, and a line in catalogue.cpp.

namespace quantscope::passes {

Pass convert_opset_version();
Pass simplify();
Pass optimize_with_ort();
Pass remove_input_init();
Pass fix_shapes();
Pass copy_shared_init();
Pass copy_bias_init();
Pass fold_batch_norm();
Pass fold_batch_norm_after_concat();
Pass convert_bn_to_conv();
Pass convert_clip_to_relu();
Pass convert_reduce_mean_to_global_avg_pool();
Pass convert_split_to_slice();
Pass split_large_kernel_pool();
Pass fuse_gelu();
Pass fuse_layer_norm();
Pass fuse_instance_norm();
Pass fuse_l2_norm();
Pass fold_div_into_matmul();
Pass convert_nchw_to_nhwc();
Pass convert_fp16_to_fp32();
Pass cross_layer_equalization();

Pass align_scale();
Pass adjust_bias_scale();
Pass constrain_per_channel_weight_scale();
Pass remove_qdq_between_op_types();
Pass insert_clip_before_bfloat16_qdq();
Pass replace_bfloat16_qdq_with_cast();
Pass remove_bfloat16_cast();
Pass set_node_attributes();
Pass xint8_adjust();
Pass xint8_simulate();

}  // namespace quantscope::passes
