#include "core/dumps/formats/tables/apply_table.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/base/strings.h"
#include "core/dumps/names.h"

namespace quantscope::dumps {
namespace {

/// Finds a dumped tensor's entry, though the toolchain mangled its name.
class Entries {
 public:
  explicit Entries(const TensorTable& table) {
    for (const DeclaredTensor& entry : table.tensors) {
      exact_[entry.name] = &entry;
      const auto [place, is_new] = unmangled_.try_emplace(unmangled(entry.name), &entry);
      if (!is_new) place->second = nullptr;
    }
  }

  const DeclaredTensor* of(const DumpTensor& tensor) const {
    if (const auto found = exact_.find(tensor.name); found != exact_.end()) return found->second;
    const auto found = unmangled_.find(unmangled(tensor.name));
    return found == unmangled_.end() ? nullptr : found->second;
  }

 private:
  ByName<const DeclaredTensor*> exact_;
  ByName<const DeclaredTensor*> unmangled_;
};

size_t add_scales(const TensorTable& table, Dump& dump) {
  NameSet known;
  for (const auto& [name, encoding] : dump.encodings) known.insert(unmangled(name));
  size_t added = 0;
  for (const DeclaredTensor& entry : table.tensors) {
    if (!entry.encoding || known.contains(unmangled(entry.name))) continue;
    dump.encodings[entry.name] = *entry.encoding;
    ++added;
  }
  return added;
}

uint64_t bytes_of(const DumpTensor& tensor) {
  return tensor.elements * std::max(bits_of(tensor.type), 8) / 8;
}

/// The type in which a tensor without a shape fills the declared one, or `undefined`. Tools write
/// float32 unless they are told to keep the declared type.
ElementType fitting_type(const DumpTensor& tensor, const DeclaredTensor& entry) {
  using enum ElementType;
  if (tensor.type != undefined) {
    return byte_count(tensor.type, *entry.shape) == bytes_of(tensor) ? tensor.type : undefined;
  }
  for (const ElementType type : {entry.type, float32}) {
    if (type != undefined && byte_count(type, *entry.shape) == bytes_of(tensor)) return type;
  }
  return undefined;
}

void give_form(DumpTensor& tensor, ElementType type, const DeclaredTensor& entry) {
  tensor.type = type;
  tensor.shape = entry.shape;
  tensor.elements = element_count(*entry.shape);
  if (!entry.layout.empty()) tensor.layout = entry.layout;
  tensor.read = [read = std::move(tensor.read), type, shape = *entry.shape] {
    RawTensor raw = read().raw();
    raw.element_type = static_cast<int>(type);
    raw.shape = shape;
    return Tensor(std::move(raw));
  };
}

/// Returns how many it shaped.
size_t shape_tensors(DumpSample& sample, const Entries& entries, const std::string& path,
                     Dump& dump) {
  size_t shaped = 0;
  ByName<std::string> too_short;
  for (DumpTensor& tensor : sample.tensors) {
    const DeclaredTensor* entry = entries.of(tensor);
    if (!entry || !entry->shape || tensor.shape) continue;
    const ElementType expected = tensor.type == ElementType::undefined ? entry->type : tensor.type;
    const uint64_t needed = byte_count(expected, *entry->shape).value_or(0);
    if (const ElementType type = fitting_type(tensor, *entry); type != ElementType::undefined) {
      give_form(tensor, type, *entry);
      ++shaped;
    } else if (bytes_of(tensor) < needed) {
      too_short[tensor.path] = "it has " + counted(bytes_of(tensor), "byte") + ", but " + path +
                               " gives it the shape " + describe(*entry->shape) + ", of " +
                               std::to_string(needed);
    }
  }
  // If few fit, the table is at fault: it may be for another batch size.
  if (too_short.size() <= shaped) {
    std::erase_if(sample.tensors,
                  [&](const DumpTensor& tensor) { return too_short.contains(tensor.path); });
    for (const auto& [file, reason] : too_short) dump.skipped.push_back({file, reason});
  }
  return shaped;
}

/// Floats get no scale here: they may be from a run without quantization.
void label_tensors(DumpSample& sample, const TensorTable& table, const Entries& entries) {
  for (DumpTensor& tensor : sample.tensors) {
    const DeclaredTensor* entry = entries.of(tensor);
    if (!entry) continue;
    if (!tensor.encoding && entry->encoding && entry->encoding->type == tensor.type) {
      tensor.encoding = entry->encoding;
    }
    if (tensor.role != DumpRole::result || entry->role == DumpRole::result) continue;
    tensor.role = entry->role;
    if (std::ranges::count(table.tensors, entry->role, &DeclaredTensor::role) == 1)
      tensor.index = 0;
  }
}

/// Those that the table lacks come last, unless they are inputs.
void put_in_run_order(const Entries& entries, Dump& dump) {
  const std::vector<DumpTensor>& first = dump.samples.front().tensors;
  const auto listed =
      std::ranges::count_if(first, [&](const DumpTensor& tensor) { return entries.of(tensor); });
  if (listed * 4 < std::ssize(first) * 3) return;
  for (DumpSample& sample : dump.samples) {
    std::ranges::stable_sort(sample.tensors, {}, [&](const DumpTensor& tensor) {
      const DeclaredTensor* entry = entries.of(tensor);
      return std::tuple(tensor.role != DumpRole::graph_input, entry == nullptr, entry);
    });
  }
  dump.in_run_order = true;
}

}  // namespace

void apply_table(const TensorTable& table, const std::string& path, Dump& dump) {
  const Entries entries(table);
  const size_t scales = add_scales(table, dump);
  for (const DeclaredTensor& entry : table.tensors) {
    if (entry.role == DumpRole::graph_input && !entry.layout.empty())
      dump.input_layouts.try_emplace(entry.name, entry.layout);
  }
  size_t shapes = 0;
  for (DumpSample& sample : dump.samples) {
    shapes = std::max(shapes, shape_tensors(sample, entries, path, dump));
    label_tensors(sample, table, entries);
  }
  if (table.in_run_order && !dump.in_run_order) put_in_run_order(entries, dump);

  std::vector<std::string> gains;
  if (scales > 0) gains.push_back(counted(scales, "scale"));
  if (shapes > 0) gains.push_back(counted(shapes, "shape"));
  dump.notes.push_back(gains.empty() ? "No further scale or shape is in " + path + "."
                                     : "Took " + join(gains, " and ") + " from " + path + ".");
}

}  // namespace quantscope::dumps
