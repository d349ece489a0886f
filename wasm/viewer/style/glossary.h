#pragma once

#include <string_view>

/// The tooltips of the figures that several views show.
namespace quantscope::viewer::glossary {

inline constexpr std::string_view kAccumulated =
    "How far apart the two models are at this layer when both run from the input, as the ratio of "
    "signal to noise. Higher is better: 6 dB is one bit.";
inline constexpr std::string_view kIsolated =
    "The error that this layer adds by itself when it is fed the reference's values, as the ratio "
    "of signal to noise. Higher is better: 6 dB is one bit.";
inline constexpr std::string_view kImpact =
    "The SQNR of the model's outputs when only this layer's weights and result are quantized. The "
    "lower it is, the more the layer matters. Embeddings have their pooled cosine here, and "
    "language models their KL divergence, which is worse the higher it is.";
inline constexpr std::string_view kCosine =
    "The cosine of the angle between the two tensors. 1 means that they agree, apart from scale.";
inline constexpr std::string_view kClipped =
    "The share of the reference's values that lie outside the range that the candidate can store.";
inline constexpr std::string_view kReplay =
    "The largest difference between the device's result and that of the reference's layer on the "
    "device's own inputs. A code is one step of the device's storage.";
inline constexpr std::string_view kDiffering =
    "The elements whose integers differ between the two dumps.";

inline constexpr std::string_view kSqnr =
    "The ratio of the reference's energy to the error's. Higher is better: 6 dB is one bit.";
inline constexpr std::string_view kWeights =
    "The SQNR of the layer's first weight as the candidate stores it, or that of its median "
    "channel if that is lower.";
inline constexpr std::string_view kStorage = "The type in which this tensor is kept.";
inline constexpr std::string_view kScale =
    "The distance between two neighbouring values that can be stored: value = (code − zero point) "
    "· scale.";
inline constexpr std::string_view kZeroPoint = "The code that stands for the value 0.";
inline constexpr std::string_view kShape =
    "The tensor's size along each axis, in the first sample.";
inline constexpr std::string_view kLimits =
    "The least and the greatest value that can be stored here.";
inline constexpr std::string_view kRedacted = "This analysis is redacted: it holds no values.";

}  // namespace quantscope::viewer::glossary
