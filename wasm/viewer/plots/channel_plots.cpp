#include "wasm/viewer/plots/channel_plots.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <limits>

#include "core/report/cells.h"
#include "wasm/viewer/facts.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/glossary.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

/// Nothing if the column was not measured, or has no figure for the channel.
std::optional<double> at(const std::vector<float>& column, size_t channel) {
  if (channel >= column.size() || std::isnan(column[channel])) return std::nullopt;
  return column[channel];
}

ErrorFigures figures_at(const ChannelErrors& errors, size_t channel) {
  return {.sqnr_db = at(errors.sqnr_db, channel),
          .cosine = at(errors.cosine, channel),
          .mse = at(errors.mse, channel),
          .mean_abs = at(errors.mean_abs, channel),
          .max_abs = at(errors.max_abs, channel),
          .mean_shift = at(errors.mean_shift, channel)};
}

std::optional<Range> range_at(const std::vector<float>& lows, const std::vector<float>& highs,
                              size_t channel) {
  const std::optional<double> low = at(lows, channel);
  const std::optional<double> high = at(highs, channel);
  return low && high ? std::optional(Range{*low, *high}) : std::nullopt;
}

Range extent_of(std::initializer_list<std::span<const float>> columns) {
  Range extent = {0, 0};
  for (const std::span<const float> column : columns) {
    for (const double value : column) {
      if (std::isfinite(value)) extent = {std::min(extent.min, value), std::max(extent.max, value)};
    }
  }
  return with_margin(extent);
}

/// As `sqnr_of` gives them. A channel's SQNR covers its finite values alone, and may look healthy.
std::vector<float> heights_of(const ChannelErrors& errors, const ErrorFigures& whole) {
  std::vector<float> heights = errors.sqnr_db;
  for (size_t channel = 0; whole.new_non_finite > 0 && channel < heights.size(); ++channel) {
    if (at(errors.non_finite, channel) > 0) heights[channel] = sqnr_of(whole);
  }
  return heights;
}

size_t count_of(const Channels& channels) {
  return std::max({channels.reference_min.size(), channels.error.sqnr_db.size(), size_t{1}});
}

}  // namespace

ChannelPlots::ChannelPlots(const LayerResult& layer)
    : ChannelPlots(layer.distribution, "Accumulated", layer.accumulated,
                   layer.isolated.value_or(ErrorFigures{})) {}

ChannelPlots::ChannelPlots(const WeightResult& weight)
    : ChannelPlots(weight.distribution, "SQNR", weight.error, {}) {}

ChannelPlots::ChannelPlots(const Distribution& distribution, const char* error_name,
                           const ErrorFigures& error, const ErrorFigures& isolated)
    : distribution_(distribution),
      channels_(distribution.channels.value()),
      error_name_(error_name),
      error_(heights_of(channels_.error, error)),
      isolated_(heights_of(channels_.isolated, isolated)),
      sqnr_(std::array{&error_, &isolated_}),
      axis_(count_of(channels_), 0) {}

size_t ChannelPlots::worst() const {
  return channels_.worst.empty() ? 0 : channels_.worst.front().index;
}

std::optional<size_t> ChannelPlots::draw(Scene& scene, size_t selected, float plot_height) {
  hovered_.reset();
  clicked_.reset();
  if (!error_.empty()) draw_errors(scene, selected, plot_height);
  if (channels_.reference_min.size() == count() && channels_.reference_max.size() == count()) {
    draw_ranges(scene, selected, plot_height);
  }
  const std::optional<ChannelScales>& table = distribution_.channel_scales;
  if (table && table->scales.size() == count()) draw_scales(scene, selected, plot_height);
  if (hovered_ && !ImGui::IsMouseDragging(ImGuiMouseButton_Left)) {
    std::string lines = std::format("Channel {}", *hovered_);
    const auto add = [&](std::string_view label, const std::string& value) {
      lines += std::format("\n{}: {}", label, value);
    };
    if (!isolated_.empty()) add("Isolated", sqnr_text(figures_at(channels_.isolated, *hovered_)));
    if (!error_.empty()) add(error_name_, sqnr_text(figures_at(channels_.error, *hovered_)));
    add("Range", range_text(range_at(channels_.reference_min, channels_.reference_max, *hovered_)));
    ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
    tooltip(lines);
  }
  return clicked_;
}

void ChannelPlots::follow_pointer(Scene& scene, size_t selected, std::span<const float> heights) {
  axis_.shade(selected, 0.16F);
  if (const std::optional<size_t> hovered = axis_.hovered(heights)) {
    hovered_ = hovered;
    if (IndexAxis::is_clicked()) clicked_ = hovered;
  }
  axis_.zoom.follow_pointer(scene);
}

void ChannelPlots::draw_errors(Scene& scene, size_t selected, float height) {
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  subheading("Error per channel",
             "One large channel can carry the whole tensor's SQNR while the others are lost.");
  if (!isolated_.empty()) {
    legend_entry(Swatch::dot, palette().isolated, "Isolated", glossary::kIsolated);
    legend_entry(Swatch::dot, palette().accumulated, error_name_, glossary::kAccumulated);
  }
  if (const Plot plot(scene, "channel-errors", height); plot) {
    axis_.set_up("Channel");
    sqnr_.set_up();
    follow_pointer(scene, selected, isolated_.empty() ? error_ : isolated_);
    horizontal_rule(scene.settings.filter.bad_db, palette().danger);
    axis_.draw_dots(error_, palette().accumulated);
    if (!isolated_.empty()) axis_.draw_dots(isolated_, palette().isolated);
  }
  scene.frame.add_figure_since("Error per channel", corner);
}

void ChannelPlots::draw_ranges(Scene& scene, size_t selected, float height) {
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const std::optional<Range> limits =
      distribution_.storage ? distribution_.storage->limits : std::nullopt;
  subheading("Range per channel",
             "From the least to the greatest value in the reference. Under one scale, narrow "
             "channels get few steps.");
  if (limits) legend_entry(Swatch::rule, palette().text, "Limits", glossary::kLimits);
  if (const Plot plot(scene, "channel-ranges", height); plot) {
    axis_.set_up("Channel");
    set_up_axis(ImAxis_Y1, "Value", extent_of({channels_.reference_min, channels_.reference_max}));
    follow_pointer(scene, selected, channels_.reference_max);
    axis_.draw_spans(channels_.reference_min, channels_.reference_max, palette().reference);
    if (limits) {
      horizontal_rule(limits->min, palette().text);
      horizontal_rule(limits->max, palette().text);
    }
  }
  scene.frame.add_figure_since("Range per channel", corner);
}

void ChannelPlots::draw_scales(Scene& scene, size_t selected, float height) {
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const std::vector<float>& scales = distribution_.channel_scales->scales;
  subheading("Scale per channel", glossary::kScale);
  if (const Plot plot(scene, "channel-scales", height); plot) {
    axis_.set_up("Channel");
    set_up_axis(ImAxis_Y1, "Value per code", extent_of({scales}));
    follow_pointer(scene, selected, scales);
    axis_.draw_dots(scales, palette().candidate);
  }
  scene.frame.add_figure_since("Scale per channel", corner);
}

void ChannelPlots::draw_channel(Scene& scene, size_t channel, float plot_height) {
  subheading(std::format("Channel {}", channel), "Click a plot to choose another.");
  scene.frame.mark_item(std::format("shown-channel:{}", channel));
  ImGui::SameLine(0, 14);
  note(std::format("of {}, along axis {}", count(), channels_.axis));
  const ErrorFigures error = figures_at(channels_.error, channel);
  if (!isolated_.empty()) {
    Facts("channel-errors",
          {{"Isolated", glossary::kIsolated}, {error_name_, glossary::kAccumulated}})
        .add_errors({figures_at(channels_.isolated, channel), error});
  } else if (!error_.empty()) {
    Facts("channel-error").add_errors({error});
  }
  {
    const Facts facts("channel");
    if (const auto range = range_at(channels_.reference_min, channels_.reference_max, channel)) {
      facts.add("Range", "The channel's least and greatest value in the reference.",
                range_text(range));
    }
    if (const auto count = at(channels_.error.non_finite, channel); count > 0) {
      facts.add("NaN or infinite", "The other figures leave these elements out.",
                std::format("{:.0f}", *count));
    }
    if (const auto clipped = at(channels_.clipped, channel)) {
      facts.add("Clipped", glossary::kClipped, text_of(report::outline::share_cell(clipped)));
    }
    if (const auto codes = at(channels_.codes_used, channel)) {
      facts.add("Codes in use", "How many of the type's values occur in this channel.",
                std::format("{}", *codes));
    }
  }
  const auto worst = std::ranges::find(channels_.worst, channel, &WorstChannel::index);
  if (worst != channels_.worst.end() && !worst->histograms.reference.counts.empty()) {
    histogram_.draw(scene, worst->histograms, distribution_.storage, plot_height);
  }
}

}  // namespace quantscope::viewer
