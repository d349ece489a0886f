#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <format>

#include "core/base/strings.h"
#include "core/dumps/formats/writer.h"
#include "core/encodings/lifting/lift.h"
#include "core/graph/channel_axes.h"
#include "core/graph/code_shift.h"
#include "core/samples/remarks.h"
#include "core/tensor/convert.h"
#include "core/tensor/device_layout.h"

// A DPU's tensor is int8 with a fix position p: value = code · 2^-p.

namespace quantscope::dumps {
namespace {

/// What becomes of a layer's tensor.
enum class Form : uint8_t {
  dpu_codes,    ///< the model's own codes, which have a fix position
  other_codes,  ///< the model's own codes, with a zero point or a scale that a DPU lacks
  rounded,      ///< values, which get a position that fits them
  left_out,     ///< integers that stand for themselves, such as indices
};

struct Entry {
  std::string name;  ///< in file names
  std::optional<Encoding> encoding;
  Form form = Form::left_out;
  int position = 0;
  Shape shape;
  double reach = 0;  ///< the smallest step with which no value overflows
  bool has_non_finite = false;
  bool channels_first = false;

  Tensor values(const Tensor& tensor) const {
    return encoding ? dequantize(tensor, *encoding) : convert(tensor, ElementType::float32);
  }
};

int32_t shift_of(ElementType type) { return type == ElementType::uint8 ? kUnsignedShift : 0; }

void choose_form(Entry& entry, const Tensor& tensor) {
  if (!is_integer(tensor.type()) || (entry.encoding && !entry.encoding->fits(tensor.shape()))) {
    entry.encoding.reset();
  }
  if (!entry.encoding || !entry.encoding->per_tensor() || bits_of(tensor.type()) != 8) {
    entry.form = entry.encoding || is_float(tensor.type()) ? Form::rounded : Form::left_out;
    return;
  }
  int exponent = 0;
  const bool is_power_of_two = std::frexp(entry.encoding->scales[0], &exponent) == 0.5F;
  const bool is_symmetric =
      entry.encoding->zero_points[0] == static_cast<float>(shift_of(tensor.type()));
  entry.form = is_power_of_two && is_symmetric ? Form::dpu_codes : Form::other_codes;
  entry.position = 1 - exponent;
}

Tensor codes_of(const Entry& entry, const Tensor& tensor) {
  const bool rounds = entry.form == Form::rounded;
  std::vector<float> codes = to_vector<float>(rounds ? entry.values(tensor) : tensor);
  for (float& code : codes) {
    // The DPU rounds ties up.
    code = rounds ? static_cast<float>(std::floor(std::ldexp(double{code}, entry.position) + 0.5))
                  : code - static_cast<float>(shift_of(tensor.type()));
  }
  return convert(Tensor::of(tensor.shape(), codes), ElementType::int8);
}

class DnndkWriter final : public DumpWriter {
 public:
  explicit DnndkWriter(const Graph& graph)
      : lifted_(lift(graph)), layers_(find_layers(lifted_.graph)) {
    FileNames names;
    for (const Layer& layer : layers_) {
      // A fused layer goes by its last node.
      const bool by_node = !layer.is_input() && layer.nodes.back()->outputs.size() == 1;
      const Stored& stored = lifted_.stored.at(layer.tensor);
      wanted_.push_back(stored.tap);
      entries_[stored.tap] = {names.add(by_node ? layer.nodes.back()->label() : layer.tensor),
                              stored.encoding};
    }
  }

  std::vector<std::string> wanted() const override { return wanted_; }
  bool surveys() const override { return true; }

  void survey(const std::string& name, const Tensor& tensor) override {
    Entry& entry = entries_.at(name);
    entry.shape = tensor.shape();
    choose_form(entry, tensor);
    if (entry.form != Form::rounded) return;
    const Tensor values = entry.values(tensor);
    for (const float value : values.values<float>()) {
      if (std::isfinite(value)) {
        entry.reach = std::max({entry.reach, value / 127.5, value / -128.5});
      } else {
        entry.has_non_finite = true;
      }
    }
  }

  void end_survey() override {
    constexpr double kLargestPosition = 126;
    std::vector<Shape> shapes;
    for (const std::string& tap : wanted_) shapes.push_back(entries_.at(tap).shape);
    const std::vector<std::optional<size_t>> axes = find_channel_axes(layers_, shapes);
    for (size_t layer = 0; layer < layers_.size(); ++layer) {
      Entry& entry = entries_.at(wanted_[layer]);
      entry.channels_first = axes[layer] == 1;
      if (entry.form != Form::rounded || entry.reach == 0) continue;
      entry.position =
          static_cast<int>(std::min(std::floor(-std::log2(entry.reach)), kLargestPosition));
    }
  }

  std::string folder_of(size_t sample, size_t /*samples*/) const override {
    return std::format("dump_results_{}", sample);
  }

  std::vector<NamedBytes> files_of(const std::string& name, const Tensor& tensor) const override {
    const Entry& entry = entries_.at(name);
    if (entry.form == Form::left_out) return {};
    Tensor codes = codes_of(entry, tensor);
    const std::optional<DeviceLayout> layout = device_layout("NHWC", codes.shape());
    if (entry.channels_first && layout) codes = layout->store(codes);

    const std::span<const int8_t> values = codes.values<int8_t>();
    std::string text;
    for (const int8_t code : values) text.append(std::to_string(code)).push_back('\n');
    const std::string stem = entry.name + "_aquant_int8";
    return {{stem + ".bin", {values.begin(), values.end()}}, {stem + ".txt", std::move(text)}};
  }

  std::vector<NamedBytes> side_files() const override {
    using Json = nlohmann::ordered_json;
    Json info = {{"param", Json::object()}, {"output", Json::object()}, {"input", Json::object()}};
    for (const std::string& tap : wanted_) {
      const Entry& entry = entries_.at(tap);
      if (entry.form == Form::left_out) continue;
      const Json position = entry.form == Form::other_codes ? Json() : Json(entry.position);
      info["output"][entry.name] = Json::array({Json::array({8, position})});
    }
    return {{"quant_info.json", info.dump(1, ' ', false, Json::error_handler_t::replace) + "\n"}};
  }

  std::vector<std::string> warnings() const override {
    std::vector<std::string> warnings;
    const auto warn = [&](auto applies, std::string_view what) {
      std::vector<std::string> names;
      for (const std::string& tap : wanted_) {
        if (applies(entries_.at(tap))) names.push_back(entries_.at(tap).name);
      }
      if (names.empty()) return;
      warnings.push_back(
          std::format("In {} ({}), {}.", counted(names.size(), "layer"), first_few(names), what));
    };
    const auto has = [](Form form) { return [form](const Entry& e) { return e.form == form; }; };
    warn(has(Form::rounded),
         "the model has no 8-bit codes. The values were rounded to the finest fix position that "
         "holds them, and will not match a board bit for bit");
    warn(has(Form::other_codes),
         "the model's codes have a zero point or a scale that is no power of two, unlike a DPU's. "
         "They were written without a fix position");
    warn(has(Form::left_out), "the tensor has no form in int8, and was left out");
    warn([](const Entry& entry) { return entry.has_non_finite; }, "NaN or infinity became a code");
    return warnings;
  }

 private:
  Lifted lifted_;
  std::vector<Layer> layers_;
  std::vector<std::string> wanted_;  ///< one for each layer
  ByName<Entry> entries_;
};

}  // namespace

std::unique_ptr<DumpWriter> dnndk_writer(const Graph& graph) {
  return std::make_unique<DnndkWriter>(graph);
}

}  // namespace quantscope::dumps
