#include "core/config/commands.h"

#include <algorithm>

namespace quantscope::config {
namespace {

constexpr auto kCompareExamples = R"(Examples:
  quantscope compare float.onnx int8.onnx --data photos/ --preprocess crop \
      --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375 -o report/
  quantscope compare float.onnx int8.onnx --data tokens.npz --json --fail-if 'sqnr_db<20'
  quantscope compare float.onnx int8.onnx --shape-range 'ids:1,16~128~16'
  quantscope compare float.onnx dump/ -o report/
  quantscope compare golden/ board/ --model float.onnx
  quantscope compare float.onnx --run './on_board.sh {inputs} {dump}' -o report/
  quantscope compare -m offline_model -gp float.onnx -tp model.om -o report/)";

constexpr auto kQuantizeExamples = R"(Examples:
  quantscope quantize float.onnx --data photos/ --preprocess crop \
      --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375 -o int8.onnx
  quantscope quantize float.onnx --data tokens.npz --precision-level 1 -o mixed.onnx
  quantscope quantize float.onnx --statistics int8.qstats --method kl -o kl.onnx
  quantscope quantize float.onnx --fp16 -o half.onnx
  quantscope quantize float.onnx --data photos/ --amend int8.onnx --remedy 16-bit=conv3 -o new.onnx
  quantscope quantize -c xslim_config.json)";

constexpr auto kTuneExamples = R"(Examples:
  quantscope tune float.onnx int8.onnx --data photos/ --goal 'top1_agreement>=0.99' -o tuned.onnx
  quantscope tune float.onnx --data inputs.npy --goal 'sqnr_db>=30' --time-budget 600 -o tuned.onnx
  quantscope tune float.onnx --data photos/ --normalize imagenet --target tflite -o tuned.onnx)";

constexpr auto kAuditExamples = R"(Examples:
  quantscope audit int8.onnx --target tidl-symmetric
  quantscope audit int8.onnx --target tidl-symmetric --data photos/ --std 255 --fix tidl.onnx -o report/
  quantscope audit float.onnx --encodings model.encodings --target dpu --write-encodings quant_info.json
  quantscope audit int8.onnx --target my_chip.json)";

constexpr auto kTransformExamples = R"(Examples:
  quantscope transform shapeshifter.yaml
  quantscope transform float.onnx --pass simplify --pass fold_batch_norm -o clean.onnx
  quantscope transform float.onnx --pass convert_opset_version:target_opset_version=21 -o new.onnx
  quantscope transform float.onnx --pass xint8 --data photos/ -o prepared.onnx
  quantscope transform --list)";

constexpr auto kInitExamples = R"(Examples:
  quantscope init float.onnx -o project/
  quantscope init float.onnx --data photos/ -o project/)";

constexpr auto kDumpExamples = R"(Examples:
  quantscope dump float.onnx --data cat.jpg --std 255 -o reference/
  quantscope dump int8.onnx --data inputs.npy --target dpu --format dnndk -o golden/
  quantscope dump float.onnx --input-shape 'ids:1,64' --format msprobe -o onnx_dump/)";

constexpr auto kInspectExamples = R"(Examples:
  quantscope inspect dump/
  quantscope inspect board.tar.gz --side-file quant_info.json --json
  quantscope inspect int8.onnx -o view/)";

constexpr auto kMergeExamples = R"(Examples:
  quantscope compare float.onnx int8.onnx --data photos/ --shard 1/8 -o shards/
  quantscope merge shards/ -o report/
  quantscope quantize float.onnx --data photos/ --normalize imagenet --shard 1/8 -o parts/
  quantscope merge parts/ -o photos.qstats)";

constexpr auto kReportExamples = R"(Examples:
  quantscope report out/
  quantscope report out/analysis.qscope -o report.html
  quantscope report out/ --format msprobe -o result.csv
  quantscope report before/ after/ --format md
  quantscope report runs/*.qscope --format site -o public/
  quantscope report out/ --redact -o shared.qscope
  quantscope report out/ --fail-if 'cosine<0.99'
  quantscope report out/ --baseline released.qscope --tolerance sqnr_db=2)";

constexpr auto kPageExamples = R"(Examples:
  quantscope page
  quantscope page -o quantscope.html)";

}  // namespace

Options Command::options() {
  Options rows = std::visit([](auto& each) { return options_of(each); }, arguments);
  std::ranges::stable_sort(rows, {}, &Option::group);
  return rows;
}

std::vector<Command> commands() {
  return {
      {"compare", "Compare a model or a dump with another, layer by layer", kCompareExamples,
       CompareArguments()},
      {"quantize", "Calibrate and quantize a float model", kQuantizeExamples, QuantizeArguments()},
      {"tune", "Try remedies, the cheapest first, until a goal is met", kTuneExamples,
       TuneArguments()},
      {"audit", "Show what a chip's importer makes of a quantized model", kAuditExamples,
       AuditArguments()},
      {"transform", "Rewrite a graph with ShapeShifter's passes, and verify each",
       kTransformExamples, TransformArguments()},
      {"init", "Write a starter project for quantizing a model", kInitExamples, InitArguments()},
      {"dump", "Write a model's tensors as a reference dump", kDumpExamples, DumpArguments()},
      {"inspect", "Say what a dump, a model or a bundle holds", kInspectExamples,
       InspectArguments()},
      {"merge", "Join the shards of a comparison or a calibration", kMergeExamples,
       MergeArguments()},
      {"report", "Show a saved analysis in any format", kReportExamples, ReportArguments()},
      {"page", "Open the page, which compares models in a browser", kPageExamples,
       PageArguments()}};
}

}  // namespace quantscope::config
