#include "core/dumps/formats/reader.h"

#include <algorithm>
#include <limits>
#include <new>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/numbers.h"
#include "core/samples/data_file.h"
#include "core/tensor/convert.h"
#include "core/tensor/npy.h"

namespace quantscope::dumps {
namespace {

constexpr std::string_view kDumpAgain = "Copy it or dump it again";

DumpTensor named_after(const DumpFile& file) {
  return {.path = file.path, .key = file.path, .name = std::string(file_stem(file.path))};
}

InputError changed(std::string_view path) {
  return {path, "it changed while it was read", "Let the dump finish, and run again"};
}

ElementType narrowest_integer(double lowest, double highest) {
  using enum ElementType;
  for (const ElementType type : {int8, uint8, int16, uint16, int32, int64}) {
    if (lowest >= lowest_of(type) && highest <= highest_of(type)) return type;
  }
  return float32;
}

/// `T` holds every value of the type that the numbers are to end in.
template <typename T>
Tensor parse_numbers(const DumpFile& file, size_t header_lines, uint64_t count) {
  Tensor tensor = Tensor::allocate(kElementTypeOf<T>, {static_cast<int64_t>(count)});
  const std::span<T> values = tensor.writable<T>();
  size_t filled = 0;
  for_each_number(*file.open(), file.path, header_lines, [&](double value, bool /*whole*/) {
    if (filled == values.size()) throw changed(file.path);
    values[filled++] = static_cast<T>(value);
  });
  if (filled != values.size()) throw changed(file.path);
  return tensor;
}

}  // namespace

DumpSample& sample_named(Dump& dump, const std::string& name) {
  // Files come sample by sample, so the one that is wanted is nearly always the last.
  const auto found =
      std::ranges::find(dump.samples.rbegin(), dump.samples.rend(), name, &DumpSample::name);
  return found != dump.samples.rend() ? *found : dump.samples.emplace_back(DumpSample{name});
}

DumpTensor npy_tensor(const DumpFile& file) {
  const NpyHeader header = read_npy_header(*file.open(), file.path);
  DumpTensor tensor = named_after(file);
  tensor.type = header.type;
  tensor.elements = element_count(header.shape);
  tensor.shape = header.shape;
  tensor.read = [file] { return read_npy(*file.open(), file.path); };
  return tensor;
}

DumpTensor raw_tensor(const DumpFile& file, ElementType type) {
  const ElementType stored = type == ElementType::undefined ? ElementType::uint8 : type;
  const uint64_t size = file.open()->size();
  if (size == 0) throw InputError(file.path, "the file is empty", kDumpAgain);
  if (size * 8 % bits_of(stored) != 0) {
    throw InputError(file.path,
                     "its " + counted(size, "byte") + " make no whole number of " +
                         std::string(name_of(stored)) + " values",
                     kDumpAgain);
  }
  DumpTensor tensor = named_after(file);
  tensor.type = type;
  tensor.elements = size * 8 / bits_of(stored);
  tensor.read = [file, stored, size, elements = tensor.elements] {
    const std::shared_ptr<const File> opened = file.open();
    if (opened->size() != size) throw changed(file.path);
    if (size > std::numeric_limits<size_t>::max()) throw std::bad_alloc();
    Tensor values = Tensor::allocate(stored, {static_cast<int64_t>(elements)});
    opened->read(0, values.writable());
    return values;
  };
  return tensor;
}

DumpTensor text_tensor(const DumpFile& file, size_t header_lines) {
  DumpTensor tensor = named_after(file);
  bool all_whole = true;
  double lowest = 0;
  double highest = 0;
  for_each_number(*file.open(), file.path, header_lines, [&](double value, bool whole) {
    ++tensor.elements;
    all_whole = all_whole && whole;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  });
  if (tensor.elements == 0) throw InputError(file.path, "it holds no numbers", kDumpAgain);
  tensor.type = all_whole ? narrowest_integer(lowest, highest) : ElementType::float32;
  tensor.read = [file, header_lines, type = tensor.type, count = tensor.elements] {
    const bool wide = is_integer(type) && bits_of(type) > 16;
    const auto parse = wide ? parse_numbers<double> : parse_numbers<float>;
    return convert(parse(file, header_lines, count), type);
  };
  return tensor;
}

void take(DumpFile& file, Dump& dump, const std::function<void()>& read) {
  file.taken = true;
  try {
    read();
  } catch (const StrayFile& error) {
    dump.skipped.push_back({file.path, error.cause(), SkippedFile::Kind::stray});
  } catch (const InputError& error) {
    dump.skipped.push_back({file.path, error.cause()});
  }
}

}  // namespace quantscope::dumps
