#include "core/dumps/formats/polygraphy_file.h"

#include <nlohmann/json.hpp>

#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/dumps/formats/json_outline.h"
#include "core/dumps/formats/loose_file.h"
#include "core/io/archives/zip.h"
#include "core/io/limits.h"

// Outputs:  {"lst": [[runner, [{"outputs": {name: {"values": {"array": base64}}}}, ...]], ...]}
// Inputs:   [{name: {"array": base64}}, ...]
//
// Releases differ in how they mark each object's class, so only these keys are heeded.

namespace quantscope::dumps {
namespace {

using Json = nlohmann::ordered_json;

constexpr auto kBulkyKeys = std::to_array<std::string_view>({"array", "tensor"});

InputError damaged(std::string_view path) {
  return {path, "its JSON is damaged, or is not as Polygraphy writes it", "Save it again"};
}

bool has_key(std::string_view json, std::string_view key) {
  return json.find('"' + std::string(key) + '"') != std::string_view::npos;
}

/// Old releases wrote each byte as the character of that number.
std::string from_latin1(std::string_view utf8) {
  std::string bytes;
  for (size_t i = 0; i < utf8.size(); ++i) {
    const auto lead = static_cast<uint8_t>(utf8[i]);
    bytes += static_cast<char>(lead < 0x80 ? lead : lead << 6 | (utf8.at(++i) & 0x3F));
  }
  return bytes;
}

std::shared_ptr<const File> decode(const DumpFile& file, ByteRange range, bool has_escapes) {
  const std::shared_ptr<const File> opened = file.open();
  if (!range.lies_within(*opened)) throw damaged(file.path);
  const std::shared_ptr<const File> text = file_slice(opened, range);
  if (!has_escapes) return base64_decoded(text, file.path);
  const Json parsed = Json::parse('"' + read_all(*text) + '"', nullptr, /*allow_exceptions=*/false);
  if (!parsed.is_string()) throw damaged(file.path);
  const auto& plain = parsed.get_ref<const std::string&>();
  // Every .npy or .npz file holds a zero, and base64 never does.
  if (plain.find('\0') != std::string::npos) return file_in_memory(from_latin1(plain));
  return base64_decoded(file_in_memory(plain), file.path);
}

FileOpener npy_opener(const DumpFile& file, const Json& value) {
  const Json& stored = value.contains("values") ? value["values"] : value;
  if (!stored.contains("array")) {
    const InputError error =
        stored.contains("tensor")
            ? InputError(file.path, "it is a pickled PyTorch tensor, which is never loaded",
                         "Feed the runner NumPy arrays")
            : damaged(file.path);
    return [error]() -> std::shared_ptr<const File> { throw InputError(error); };
  }
  const Json& place = stored["array"];
  const ByteRange range{place.at(0).get<uint64_t>(), place.at(1).get<uint64_t>()};
  return [file, range, has_escapes = place.at(2).get<bool>()] {
    std::shared_ptr<const File> bytes = decode(file, range, has_escapes);
    if (!is_zip(*bytes)) return bytes;
    const Archive npz = list_zip([bytes] { return bytes; }, file.path);
    if (npz.members.empty()) throw damaged(file.path);
    return npz.members.front().open();
  };
}

std::vector<PolygraphyArray> list_arrays(const DumpFile& file, const Json& by_name) {
  std::vector<PolygraphyArray> arrays;
  for (const auto& [name, value] : by_name.get_ref<const Json::object_t&>()) {
    if (value.is_object())
      arrays.push_back({name, {file.path + "#" + name, npy_opener(file, value)}});
  }
  return arrays;
}

std::vector<PolygraphyRunner> list_runners(const DumpFile& file, const Json& root) {
  std::vector<PolygraphyRunner> runners;
  if (root.is_array()) {
    PolygraphyRunner& inputs = runners.emplace_back();
    for (const Json& feed : root) inputs.iterations.push_back(list_arrays(file, feed));
    return runners;
  }
  for (const Json& entry : root.at("lst")) {
    PolygraphyRunner& runner = runners.emplace_back();
    runner.name = entry.at(0).get<std::string>();
    for (const Json& result : entry.at(1)) {
      runner.iterations.push_back(list_arrays(file, result.at("outputs")));
    }
  }
  return runners;
}

}  // namespace

bool holds_polygraphy_outputs(const DumpFile& file) {
  const std::string start = text_start(file);
  return start.starts_with('{') && has_key(start, "lst") && has_key(start, "outputs");
}

bool holds_polygraphy_inputs(const DumpFile& file) {
  const std::string start = text_start(file);
  // "UEsD" and "k05VTVBZ" start a zip and a .npy file in base64.
  const bool has_array = start.find("\"UEsD") != std::string::npos ||
                         start.find("\"k05VTVBZ") != std::string::npos ||
                         start.find("NUMPY") != std::string::npos;
  return start.starts_with('[') && has_array &&
         (has_key(start, "array") || has_key(start, "tensor"));
}

PolygraphyFile list_polygraphy_file(const DumpFile& file) {
  const JsonOutline outline = outline_json(*file.open(), kBulkyKeys);
  if (outline.text.empty()) {
    throw InputError(file.path, "it ends before its first array does", "Copy it or save it again");
  }
  PolygraphyFile listed{.cut_short = outline.cut_short};
  try {
    listed.runners = list_runners(file, Json::parse(limited_json(outline.text, file.path)));
  } catch (const Json::exception&) {
    throw damaged(file.path);
  }
  if (listed.runners.empty()) throw damaged(file.path);
  return listed;
}

}  // namespace quantscope::dumps
