// The format is described in docs/reports.md. Every later version must open what this one writes.

#include "core/analysis/bundle.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <limits>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "core/analysis/encode.h"
#include "core/analysis/round_channels.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/base/version.h"
#include "core/io/archives/zip.h"
#include "core/io/limits.h"
#include "core/io/text.h"
#include "core/tensor/npy.h"

namespace quantscope::inline analysis {
namespace {

using Json = nlohmann::json;

/// Raised only by a change that an older reader would misread. New keys and files do not need it.
constexpr int kVersion = 3;
constexpr const char* kFormat = "quantscope-bundle";

constexpr const char* kManifestFile = "manifest.json";
constexpr const char* kAnalysisFile = "analysis.json";
constexpr const char* kFloatsFile = "floats.npy";
constexpr const char* kCountsFile = "counts.npy";
constexpr const char* kPixelsFile = "pixels.npy";

/// The lowest whose readers know the status, so that older ones still open all that they can.
int version_for(Status status) {
  if (status == Status::inconclusive) return 3;
  return status == Status::unmeasured ? 2 : 1;
}

/// All columns of one type, end to end: a few large files pack better than thousands of small ones.
using Pools = std::tuple<std::vector<float>, std::vector<uint64_t>, std::vector<uint8_t>>;

/// JSON that loses nothing, with each column as [offset, length] in its pool.
struct ExactDialect {
  Pools pools;

  static Json number(double value) {
    if (std::isnan(value)) return "nan";
    if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
    return value;
  }

  /// ONNX names are bytes, whereas JSON strings are Unicode.
  static Json text(const std::string& value) {
    if (is_utf8(value)) return value;
    return std::vector<uint8_t>(value.begin(), value.end());
  }

  template <Column T>
  Json column(const T& values) {
    T& pool = std::get<T>(pools);
    pool.insert(pool.end(), values.begin(), values.end());
    return Json::array({pool.size() - values.size(), values.size()});
  }

  static bool keeps(const auto& /*member*/) { return true; }
};

template <typename T>
std::string write_pool(const std::vector<T>& pool) {
  return write_npy(Tensor::of<T>({static_cast<int64_t>(pool.size())}, pool));
}

class Damaged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

void require(bool sound, const char* otherwise) {
  if (!sound) throw Damaged(otherwise);
}

/// Views index every column by channel, and both histograms by bin.
void check_lengths(const Channels& channels) {
  size_t count = 0;
  const auto check = [&count]<typename T>(const char* /*key*/, const T& member) {
    if constexpr (Column<T>) {
      if (count == 0) count = member.size();
      require(member.empty() || member.size() == count, "columns differ in length");
    }
  };
  fields(channels, check);
  fields(channels.error, check);
  fields(channels.isolated, check);
  for (const WorstChannel& worst : channels.worst) {
    require(count == 0 || worst.index < count, "a channel does not exist");
  }
}

void check_lengths(const Histograms& histograms) {
  const size_t reference = histograms.reference.counts.size();
  const size_t candidate = histograms.candidate.counts.size();
  require(reference == candidate || reference == 0 || candidate == 0, "bins differ in number");
}

void check_lengths(const ChannelScales& table) {
  require(table.scales.size() == table.zero_points.size(), "columns differ in length");
}

void check_lengths(const Picture& picture) {
  constexpr size_t kLongestSide = 4096;
  require(std::max(picture.width, picture.height) <= kLongestSide &&
              picture.rgb.size() == 3 * picture.width * picture.height,
          "a picture has the wrong size");
}

void check_lengths(const Plane& plane) {
  const std::optional<uint64_t> elements = byte_count(ElementType::uint8, plane.shape);
  require(elements > 0U && elements <= uint64_t{INT32_MAX}, "a plane's shape is impossible");
  const PlaneLayout layout(plane.shape, plane.axis);
  require(layout.axis() == plane.axis && plane.channel < layout.channels(),
          "a channel does not exist");
  require(plane.row_step - 1 < layout.rows() && plane.column_step - 1 < layout.columns() &&
              plane.reference.size() == layout.cells(plane.row_step, plane.column_step) &&
              plane.candidate.size() == plane.reference.size(),
          "a plane has the wrong size");
}

/// The inverse of `encode` with ExactDialect. It skips keys that it does not know and leaves
/// members without a key at their defaults, which is what lets the format grow.
class Decoder {
 public:
  explicit Decoder(Pools pools) : pools_(std::move(pools)) {
    unread_ = std::apply([](const auto&... pool) { return (pool.size() + ...); }, pools_);
  }

  template <typename T>
  void read(const Json& json, T& value) {
    if constexpr (Is<T, double>) {
      value = number(json);
    } else if constexpr (Is<T, std::string>) {
      value = text(json);
    } else if constexpr (Column<T>) {
      value = column<T>(json);
    } else if constexpr (Is<T, bool>) {
      value = json.get<bool>();
    } else if constexpr (std::is_integral_v<T>) {
      value = integer<T>(json);
    } else if constexpr (std::is_enum_v<T>) {
      value = named<T>(text(json));
    } else if constexpr (Is<T, Range>) {
      value = {number(json.at(0)), number(json.at(1))};
    } else if constexpr (Optional<T>) {
      if (!json.is_null()) read(json, value.emplace());
    } else if constexpr (List<T>) {
      require(json.is_array(), "a list is expected");
      constexpr size_t kMostRows = 500'000;
      require(std::is_arithmetic_v<typename T::value_type> || json.size() <= kMostRows,
              "a list is too long");
      for (const Json& item : json) read(item, value.emplace_back());
    } else {
      require(json.is_object(), "an object is expected");
      fields(value, [&](const char* key, auto& member) {
        if (!json.contains(key)) return;
        path_.emplace_back(key);
        read(json[key], member);
        path_.pop_back();
      });
      if constexpr (requires { check_lengths(value); }) check_lengths(value);
    }
  }

  /// The keys that lead to the value at which reading stopped.
  std::string path() const { return join(path_, "."); }

 private:
  static double number(const Json& json) {
    if (json.is_number()) return json.get<double>();
    if (json == "nan") return std::numeric_limits<double>::quiet_NaN();
    require(json == "inf" || json == "-inf", "a number is expected");
    return (json == "inf" ? 1 : -1) * std::numeric_limits<double>::infinity();
  }

  template <typename T>
  static T integer(const Json& json) {
    require(json.is_number_integer(), "a whole number is expected");
    require(json.is_number_unsigned() ? std::in_range<T>(json.get<uint64_t>())
                                      : std::in_range<T>(json.get<int64_t>()),
            "a number is out of range");
    return json.get<T>();
  }

  static std::string text(const Json& json) {
    if (json.is_string()) return json.get<std::string>();
    require(json.is_array(), "text is expected");
    std::string bytes;
    for (const Json& byte : json) bytes += static_cast<char>(integer<uint8_t>(byte));
    return bytes;
  }

  template <typename Enum>
  static Enum named(const std::string& name) {
    for (uint8_t i = 0; !name_of(Enum{i}).empty(); ++i) {
      if (name_of(Enum{i}) == name) return Enum{i};
    }
    throw Damaged("'" + name + "' is unknown");
  }

  template <Column T>
  T column(const Json& json) {
    const std::span pool(std::get<T>(pools_));
    const auto offset = integer<size_t>(json.at(0));
    const auto length = integer<size_t>(json.at(1));
    require(offset <= pool.size() && length <= pool.size() - offset, "an array is cut short");
    require(length <= unread_, "arrays overlap");  // or a small file could fill all memory
    unread_ -= length;
    const std::span values = pool.subspan(offset, length);
    return T(values.begin(), values.end());
  }

  Pools pools_;
  size_t unread_ = 0;
  std::vector<std::string> path_;
};

std::shared_ptr<const File> open_part(const Files& zip, const std::string& part) {
  if (zip.kind(part) != PathKind::file) throw Damaged(part + " is missing");
  return zip.open(part);
}

Json read_json(const Files& zip, const std::string& part, const std::string& name) {
  constexpr size_t kMostValues = 20'000'000;
  const std::string text = read_all(*open_part(zip, part));
  Json json =
      Json::parse(limited_json(text, name, kMostValues), nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) throw Damaged(part + " is not a JSON object");
  return json;
}

template <typename T>
std::vector<T> read_pool(const Files& zip, const std::string& part, const std::string& name) {
  const Tensor pool = read_npy(*open_part(zip, part), join_path(name, part));
  if (pool.type() != kElementTypeOf<T>) throw Damaged(part + " has the wrong type");
  return {pool.values<T>().begin(), pool.values<T>().end()};
}

InputError not_a_bundle(const std::string& name) {
  return {name, "this is not a Quantscope bundle",
          "Choose the analysis.qscope that `quantscope compare -o DIR` writes"};
}

void check_manifest(const Files& zip, const std::string& name) {
  if (zip.kind(kManifestFile) != PathKind::file) throw not_a_bundle(name);
  Json manifest = read_json(zip, kManifestFile, name);
  if (manifest["format"] != kFormat) throw not_a_bundle(name);
  const Json& found = manifest["version"];
  require(found.is_number_unsigned() && found > 0, "its version is missing");
  if (found > kVersion) {
    throw InputError(name,
                     "the bundle has version " + found.dump() + ", and Quantscope " +
                         std::string(version()) + " reads up to " + std::to_string(kVersion),
                     "Open it with a newer Quantscope");
  }
}

Analysis read_analysis(const Files& zip, const std::string& name) {
  const Json json = read_json(zip, kAnalysisFile, name);
  // Left at its default, the verdict would claim that the models are identical.
  require(json.contains("verdict") && json["verdict"].contains("status"), "it has no verdict");

  // Bundles from before there were thumbnails have no pixels.
  const bool has_pixels = zip.kind(kPixelsFile) == PathKind::file;
  Decoder decoder(
      {read_pool<float>(zip, kFloatsFile, name), read_pool<uint64_t>(zip, kCountsFile, name),
       has_pixels ? read_pool<uint8_t>(zip, kPixelsFile, name) : std::vector<uint8_t>()});
  Analysis analysis;
  try {
    decoder.read(json, analysis);
  } catch (const Damaged& damage) {
    throw Damaged("at " + decoder.path() + ", " + damage.what());
  } catch (const Json::exception&) {
    throw Damaged("at " + decoder.path() + ", the value has the wrong form");
  }
  for (const Finding& finding : analysis.findings) limited_json(finding.remedy.xslim, name);
  return analysis;
}

}  // namespace

std::string write_bundle(const Analysis& analysis) {
  ExactDialect dialect;
  const std::optional<Analysis> rounded = with_rounded_channels(analysis);
  const Json json = encode<Json>(rounded ? *rounded : analysis, dialect);
  const Json manifest = {{"format", kFormat}, {"version", version_for(analysis.verdict.status)}};
  const auto& [floats, counts, pixels] = dialect.pools;
  return write_zip({{kManifestFile, manifest.dump()},
                    {kAnalysisFile, json.dump()},
                    {kFloatsFile, write_pool(floats)},
                    {kCountsFile, write_pool(counts)},
                    {kPixelsFile, write_pool(pixels)}});
}

Analysis read_bundle(std::shared_ptr<const File> bundle, const std::string& name) {
  if (read_some(*bundle, 0, 2) != "PK") throw not_a_bundle(name);
  const std::unique_ptr<Files> zip = open_zip(std::move(bundle), name);
  try {
    check_manifest(*zip, name);
    return read_analysis(*zip, name);
  } catch (const Damaged& damage) {
    throw InputError(name, std::string("the bundle is damaged: ") + damage.what(),
                     "Copy it again, or run the comparison again");
  }
}

}  // namespace quantscope::inline analysis
