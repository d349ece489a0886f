// The format is described in docs/quantize.md. Every later version must open what this one writes.

#include "core/calibrate/statistics_file.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/version.h"
#include "core/io/archives/deflate.h"
#include "core/io/archives/zip.h"
#include "core/io/limits.h"
#include "core/tensor/convert.h"
#include "core/tensor/npy.h"

namespace quantscope::calibrate {
namespace {

using Json = nlohmann::json;

constexpr int kVersion = 1;
constexpr const char* kFormat = "quantscope-statistics";
constexpr const char* kManifestFile = "manifest.json";

template <typename T>
Tensor column(const std::vector<T>& values) {
  return Tensor::of({std::ssize(values)}, values);
}

/// ONNX names are bytes, whereas JSON strings are Unicode, so names go into a file of their own.
Json write_part(const Statistics& statistics, const std::string& part,
                std::vector<NamedBytes>& files) {
  Json tensors = Json::array();
  std::string names;
  std::vector<double> numbers;
  std::vector<uint64_t> counts;
  for (const auto& [name, seen] : statistics.tensors) {
    names += name;
    tensors.push_back({{"name_bytes", name.size()},
                       {"axis", seen.axis ? Json(*seen.axis) : Json()},
                       {"shape", seen.shape},
                       {"channels", seen.sums.size()},
                       {"positions", seen.positions},
                       {"mantissa_bits", seen.histograms.at(0).mantissa_bits},
                       {"bins", seen.histograms.at(0).bins}});
    numbers.insert(numbers.end(), seen.sums.begin(), seen.sums.end());
    for (const FloatHistogram& histogram : seen.histograms) {
      numbers.insert(numbers.end(), {histogram.lowest, histogram.highest});
      counts.insert(counts.end(), {histogram.zeros, histogram.non_finite});
      counts.insert(counts.end(), histogram.counts.begin(), histogram.counts.end());
    }
  }
  const bool are_small = counts.empty() || std::ranges::max(counts) <= UINT32_MAX;
  files.push_back({part + "/names", std::move(names)});
  files.push_back({part + "/numbers.npy", write_npy(column(numbers))});
  files.push_back({part + "/counts.npy",
                   write_npy(are_small ? column(std::vector<uint32_t>(counts.begin(), counts.end()))
                                       : column(counts))});
  return {{"samples", statistics.samples}, {"tensors", tensors}};
}

class Damaged : public std::exception {};

void require(bool sound) {
  if (!sound) throw Damaged();
}

template <typename T>
std::span<const T> take(std::span<const T>& rest, size_t count) {
  require(count <= rest.size());
  return std::exchange(rest, rest.subspan(count)).first(count);
}

FloatHistogram read_histogram(const Json& entry, std::span<const double>& numbers,
                              std::span<const uint64_t>& counts) {
  FloatHistogram histogram{.mantissa_bits = entry.at("mantissa_bits"), .bins = entry.at("bins")};
  const std::span<const double> extremes = take(numbers, 2);
  histogram.lowest = static_cast<float>(extremes[0]);
  histogram.highest = static_cast<float>(extremes[1]);
  histogram.zeros = take(counts, 1)[0];
  histogram.non_finite = take(counts, 1)[0];
  require(histogram.mantissa_bits >= 0 && histogram.mantissa_bits <= 23 && histogram.bins > 0 &&
          histogram.bins <= UINT16_MAX && histogram.lowest <= 0 && histogram.highest >= 0 &&
          std::isfinite(histogram.lowest) && std::isfinite(histogram.highest));
  const std::span<const uint64_t> bins =
      take(counts, histogram.bins * (histogram.lowest < 0 ? 2 : 1));
  histogram.counts.assign(bins.begin(), bins.end());
  return histogram;
}

Statistics read_part(const Files& archive, const Json& manifest, const std::string& part) {
  const auto array = [&](const std::string& name) {
    return read_npy(*archive.open(part + name), part + name);
  };
  const std::string all_names = read_all(*archive.open(part + "/names"));
  const std::vector<double> all_numbers = to_vector<double>(array("/numbers.npy"));
  const std::vector<uint64_t> all_counts = to_vector<uint64_t>(array("/counts.npy"));
  std::span<const char> names = all_names;
  std::span<const double> numbers = all_numbers;
  std::span<const uint64_t> counts = all_counts;

  Statistics statistics{.samples = manifest.at(part).at("samples")};
  for (const Json& entry : manifest.at(part).at("tensors")) {
    const std::span<const char> name = take(names, entry.at("name_bytes"));
    TensorStatistics seen{.shape = entry.at("shape"), .positions = entry.at("positions")};
    if (!entry.at("axis").is_null()) seen.axis = entry.at("axis");
    const std::span<const double> sums = take(numbers, entry.at("channels"));
    seen.sums.assign(sums.begin(), sums.end());
    require(!sums.empty() && byte_count(ElementType::float32, seen.shape));
    while (seen.histograms.size() < (seen.has_channel_histograms() ? sums.size() : 1)) {
      seen.histograms.push_back(read_histogram(entry, numbers, counts));
    }
    statistics.tensors.emplace(std::string(name.begin(), name.end()), std::move(seen));
  }
  return statistics;
}

}  // namespace

uint32_t checksum_of(const Model& model) {
  uint32_t checksum = 0;
  for_each_graph(model.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) checksum = crc32(node.op_type + node.outputs[0], checksum);
    for (const auto& [name, tensor] : graph.constants) checksum = crc32(tensor.chars(), checksum);
  });
  return checksum;
}

std::string write_statistics(const Calibration& calibration) {
  std::vector<NamedBytes> files = {{kManifestFile, ""}};
  const Json manifest = {{"format", kFormat},
                         {"version", kVersion},
                         {"written_by", version()},
                         {"model_checksum", calibration.model_checksum},
                         {"sample_checksums", calibration.sample_checksums},
                         {"fitted", write_part(calibration.fitted, "fitted", files)},
                         {"all", write_part(calibration.all, "all", files)}};
  files[0].bytes = manifest.dump();
  return write_zip(files);
}

Calibration read_statistics(std::shared_ptr<const File> file, const std::string& name) {
  constexpr std::string_view kGiveIt = "Give the .qstats file that `quantscope quantize` wrote";
  const auto foreign = [&] {
    return InputError(name, "it holds no calibration statistics", kGiveIt);
  };
  const auto damaged = [&] {
    return InputError(name, "it is damaged", "Calibrate again, with --data");
  };
  if (!is_zip(*file)) throw foreign();
  const std::unique_ptr<Files> archive = open_zip(std::move(file), name);
  if (archive->kind(kManifestFile) != PathKind::file) throw foreign();
  try {
    constexpr size_t kMostValues = 20'000'000;
    const std::string text = read_all(*archive->open(kManifestFile));
    const Json manifest = Json::parse(limited_json(text, name, kMostValues));
    if (manifest.at("format") != kFormat) throw foreign();
    if (manifest.at("version") > kVersion) {
      throw InputError(name, "a later version of Quantscope wrote it",
                       "Upgrade, or calibrate again");
    }
    return {manifest.at("model_checksum"), read_part(*archive, manifest, "fitted"),
            read_part(*archive, manifest, "all"),
            manifest.value("sample_checksums", std::vector<uint32_t>())};
  } catch (const Json::exception&) {
    throw damaged();
  } catch (const Damaged&) {
    throw damaged();
  }
}

}  // namespace quantscope::calibrate
