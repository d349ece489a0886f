#include "core/analysis/json.h"

#include <nlohmann/json.hpp>

#include "core/analysis/encode.h"
#include "core/analysis/judging/divergence.h"
#include "core/analysis/judging/status.h"

namespace quantscope::inline analysis {
namespace {

using OrderedJson = nlohmann::ordered_json;

/// Plain JSON for scripts. The library writes a number that is not finite as null.
struct PlainDialect {
  JsonDetail detail;

  static OrderedJson number(double value) { return value; }
  static OrderedJson text(const std::string& value) { return value; }
  static OrderedJson column(const Column auto& values) { return values; }

  template <typename T>
  bool keeps(const T& /*member*/) const {
    const bool bulky = Is<T, Histograms> || Is<T, std::optional<Channels>> ||
                       Is<T, std::optional<ChannelScales>> || Is<T, std::optional<SampleMetrics>>;
    return !Pictorial<T> && (!bulky || detail == JsonDetail::full);
  }
};

/// How the candidate's tensor was found, and how its codes were turned into values.
OrderedJson match_of(const LayerResult& layer, const PlainDialect& dialect) {
  const Storage storage = layer.distribution.storage.value_or(Storage{});
  OrderedJson match = {{"method", name_of(layer.method)},
                       {"layout", nullptr},
                       {"scale", encode<OrderedJson>(storage.scale, dialect)},
                       {"zero_point", encode<OrderedJson>(storage.zero_point, dialect)}};
  if (layer.dumped) match.update(encode<OrderedJson>(*layer.dumped, dialect));
  return match;
}

}  // namespace

std::string to_json(const Analysis& analysis, JsonDetail detail) {
  const PlainDialect dialect{detail};
  OrderedJson json = {{"format", kJsonFormat}};
  json.update(encode<OrderedJson>(analysis, dialect));
  json["verdict"]["headline"] = lines_of(analysis.verdict).front();
  json["faulty_layers"] = count_faulty_layers(analysis);
  json["accuracy_interval"] = nullptr;
  if (analysis.accuracy) {
    for (const std::string part : {"reference", "candidate", "drop"}) {
      json["accuracy_interval"][part] = OrderedJson(json["accuracy"][part + "_interval"]);
      json["accuracy"].erase(part + "_interval");
    }
  }
  for (OrderedJson& output : json["outputs"]) {
    if (output["worst_slice"].is_object()) output["worst_slice"].erase("counts");
  }

  for (size_t i = 0; i < analysis.layers.size(); ++i) {
    OrderedJson& layer = json["layers"][i];
    layer.erase("method");
    layer.erase("dumped");
    layer["match"] = match_of(analysis.layers[i], dialect);
  }
  for (size_t i = 0; i < analysis.findings.size(); ++i) {
    const OrderedJson config =
        OrderedJson::parse(analysis.findings[i].remedy.xslim, nullptr, false);
    json["findings"][i]["remedy"]["xslim"] = config.is_object() ? config : OrderedJson::object();
  }

  // Indenting would put each of a million channel figures on a line of its own.
  const int indent = detail == JsonDetail::summary ? 2 : -1;
  return json.dump(indent, ' ', /*ensure_ascii=*/false, OrderedJson::error_handler_t::replace);
}

}  // namespace quantscope::inline analysis
