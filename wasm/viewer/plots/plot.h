#pragma once

#include <implot.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "wasm/viewer/scene.h"

namespace quantscope::viewer {

/// An ImPlot plot in our style, for as long as it lives. Its axes stand still unless a Zoom moves
/// them.
class Plot {
 public:
  /// Becomes the landmark `name`. A height of -1 takes the rest of the panel.
  Plot(Scene& scene, const char* name, float height);
  Plot(const Plot&) = delete;
  Plot& operator=(const Plot&) = delete;
  ~Plot();

  /// Whether it is in sight. If not, nothing may be drawn into it.
  explicit operator bool() const { return is_open_; }

 private:
  Scene& scene_;
  const char* name_;
  bool is_open_;
};

void set_up_axis(ImAxis axis, const char* label, Range limits, bool has_grid = true);
/// With a twentieth of its length on either side, or a little if it has none.
Range with_margin(Range range);

/// The least of 1, 2, 5, 10, 20... that is `step` or more.
int round_step(double step);

struct Ticks {
  std::vector<double> values;
  std::vector<std::string> labels;

  void add(double value, std::string label);
  void set_up(ImAxis axis) const;
};

/// The part of a horizontal axis that is in sight. The wheel zooms, a drag pans, and a double click
/// shows it all.
class Zoom {
 public:
  Zoom(Range whole, double least_length) : whole_(whole), part_(whole), least_(least_length) {}

  Range whole() const { return whole_; }
  Range part() const { return part_; }
  bool is_whole() const { return part_ == whole_; }

  /// Within a plot whose axes are set up.
  void follow_pointer(Scene& scene);
  void magnify(double factor, double around);
  void reveal(double x);
  void reset() { part_ = whole_; }

 private:
  void show(double start, double length);

  Range whole_;
  Range part_;
  double least_;
  bool is_dragged_ = false;
};

/// A horizontal axis that counts layers or channels.
class IndexAxis {
 public:
  /// `first` is the number of the item at index 0.
  IndexAxis(size_t count, int first);

  Zoom zoom;

  size_t count() const { return count_; }
  double position_of(size_t index) const { return static_cast<double>(index) + first_; }
  void set_up(const char* label) const;

  // Within a plot whose axes are set up:

  float pixels_per_item() const;
  /// The indices in sight, and one more on either side.
  std::pair<size_t, size_t> visible() const;
  /// The column in which an item's points lie.
  Rectangle band_of(size_t index) const;
  void shade(size_t index, float opacity) const;
  /// Where several share a pixel, the one whose point is nearest to the pointer.
  std::optional<size_t> hovered(std::span<const float> heights) const;
  /// Whether the button was let go over the plot, and not at the end of a drag.
  static bool is_clicked();

  // NaN leaves a gap.
  void draw_line(std::span<const float> heights, ImVec4 colour) const;
  /// Faintly where `shown`, if it is given, says no.
  void draw_dots(std::span<const float> heights, ImVec4 colour,
                 const std::vector<bool>* shown = nullptr, bool hollow = false) const;
  void draw_spans(std::span<const float> lows, std::span<const float> highs, ImVec4 colour) const;

 private:
  size_t count_;
  int first_;
};

/// Across the whole plot.
void horizontal_rule(double height, ImVec4 colour);
void vertical_rule(double position, ImVec4 colour);

}  // namespace quantscope::viewer
