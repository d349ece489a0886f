// The thresholds by which a dump's files are paired with a model's tensors, or with another dump's.
// code_fit.h defines misfit, explained share and evidence. The reasons say what each value is for:
// the values themselves are empirical, and no dump from a physical board has tested them. After a
// change, run tests/cli/test_dump_trials.py.

#pragma once

#include <cstddef>

namespace quantscope::dumps {

// Fitting codes to values (code_fit.cpp)

/// Healthy integer kernels round twice, and so stay within two codes of a rounded replay.
inline constexpr double kRoundingUnits = 2.5;
/// The misfit that rounding a result to its codes leaves, and a little more.
inline constexpr double kMisfitOfRounding = 0.083;
/// A misfit is clearly worse beyond this factor and margin. Smaller gaps are sampling noise.
inline constexpr double kClearlyWorseFactor = 1.15;
inline constexpr double kClearlyWorseMargin = 0.02;
/// Elements kept of each tensor, so that memory does not grow with the size of the dump.
inline constexpr size_t kExcerptSize = 2048;
/// A fit is tight if this share of the elements is close. A few may be faulty or clipped.
inline constexpr double kTightShare = 0.97;
/// "Close" is one unit, plus what a fitted scale may be off by.
inline constexpr double kCloseUnits = 1.1;
/// Rounds of reweighting, each of which gives outliers less weight.
inline constexpr int kLineRefinements = 6;
/// Fewer elements cannot separate a device's truncation from a smaller scale.
inline constexpr size_t kFewestToShowDrift = 256;
/// In octaves. A fitted scale this near to a power of two is taken as exactly that.
inline constexpr double kNearPowerOfTwo = 0.002;
/// In codes, how far a fitted zero point is moved to the lowest or the middle code. For a tensor
/// without negative values, those two are the only likely ones.
inline constexpr int kZeroPointReachIfPositive = 16;
inline constexpr double kZeroPointReach = 0.75;

// The grid of a file of floats (value_grid.cpp)

/// Of a tensor's range: about what float16 resolves. Finer differences do not count.
inline constexpr double kFinestShare = 1.0 / 1024;
/// In steps. Six decimals of text, or float16, move a value this far off its grid.
inline constexpr double kGridSlack = 0.07;
/// Only grids of up to 8 bits are looked for.
inline constexpr double kMostGridSteps = 256.5;
/// With fewer steps in use, the grid that is found may be a multiple of the device's.
inline constexpr double kFewestGridSteps = 8;
/// Some grid fits fewer distinct values by chance, so they must lie on it almost exactly: within
/// the first slack, or within the second if there are at most three.
inline constexpr size_t kFewestLevelsForSlack = 7;
inline constexpr double kGridSlackOfFew = 1e-3;
inline constexpr double kGridSlackOfThree = 5e-5;
/// With half of 8 bits in use, either end may be where the device saturates.
inline constexpr double kStepsToShowLimits = 126.5;

// Matching one file with one step (dump_search.cpp)

/// The evidence of two elements, which a free scale and zero point can always be made to fit.
inline constexpr double kEvidenceCostOfFitting = 16;
/// An unrelated file gets this much evidence far less than once in a hundred.
inline constexpr double kLeastEvidence = 10;
/// A match must explain most of the file's variation, or else be tight or well correlated.
inline constexpr double kConvincingShare = 0.5;
/// Behind many layers without a file, single elements no longer fit, but the correlation remains.
inline constexpr double kConvincingCorrelation = 0.9;
/// Fitting is expensive, so it is done only for files with at least this rank correlation, within
/// this margin of the best file's, and for this many files at most.
inline constexpr double kLeastConcordance = 0.15;
inline constexpr double kConcordanceMargin = 0.4;
inline constexpr size_t kMostLikelyFiles = 10;
/// 48 MB of excerpts.
inline constexpr size_t kMostCachedExcerpts = 6000;
/// Two fits of one scale differ by up to this share.
inline constexpr double kSimilarScale = 0.02;
/// A tensor votes for a truncating device if it has this many elements, and its mean error in codes
/// is nearer to −0.5 than to 0.
inline constexpr size_t kFewestToShowTruncation = 1024;
inline constexpr double kTruncationDrift = -0.25;
/// A stated scale that leaves less than this share of elements unexplained is not fitted again.
inline constexpr double kFewUnexplained = 0.01;
/// A fitted scale contradicts a stated one only if it leaves at most this share of the misfit.
inline constexpr double kMisfitToContradict = 0.7;
/// A type or layout that is unusual for the dump must explain this much more.
inline constexpr double kUnusualReadingMargin = 0.05;
/// Codes that are read with the wrong sign jump by half their range, though perhaps only a few do.
inline constexpr double kWrongSignCodes = 48;
/// A device keeps the model's scales if it has kept this many, and this many more for each stated
/// scale that its codes contradict.
inline constexpr int kFewestKeptScales = 2;
inline constexpr int kKeptScalesPerBroken = 3;
/// A scale that is fitted to fewer elements is a guess, by which no file is paired.
inline constexpr size_t kFewestToPair = 4;
/// With this many elements, floats that lie on no grid were certainly not codes.
inline constexpr size_t kFewestToShowAGrid = 1024;

// Names (dump_names.cpp, named_files.cpp)

/// No tool cuts a name shorter than this.
inline constexpr size_t kShortestCutName = 24;
/// The most words that a tool puts before a name to which it also adds a suffix.
inline constexpr size_t kMostPrefixWords = 4;
/// Names of one kind are trusted if at most one in five has the wrong size, and if they cover at
/// least one file in three. Names that match by chance seldom have the right size.
inline constexpr int kWrongSizeOneIn = 5;
inline constexpr int kNamedFileOneIn = 3;

// Choosing a step's file (dump_walk.cpp)

/// Bounds the time: each refit of a step's operands computes the step again.
inline constexpr int kMostRefits = 3;
/// Even at a tight fit, the weights' rounding is searched for this many times, if the misfit is
/// this factor above that of rounding. Knowing it helps to separate small, similar tensors later.
inline constexpr int kMostEarlyRefits = 8;
inline constexpr double kEarlyRefitFactor = 1.2;
/// Up to this many elements, a related tensor with a coarse scale may fit tightly by chance.
inline constexpr size_t kMostForChanceFit = 1024;
/// Files whose explained shares are this close are ranked by their names and formats instead.
inline constexpr double kExplainedMargin = 0.3;
/// Uneven channel gains lower the correlation, so they are tried from a low one on, for the few
/// best files.
inline constexpr double kCorrelationToTryGains = 0.4;
inline constexpr size_t kMostFilesToTryGains = 3;
/// Each gain is one more free parameter, which fits one more element of any file. So a pair by
/// gains needs this evidence, and this much more for each gain.
inline constexpr double kEvidenceToPairByGains = 100;
inline constexpr int kEvidenceCostOfGain = 8;
/// Gains that leave a larger share of the elements unexplained are not the cause of the difference.
inline constexpr double kUnexplainedWithGains = 0.1;
/// With a lower correlation, the file is of another tensor, and no refit would change that.
inline constexpr double kCorrelationToRefit = 0.5;
/// A file without a trusted name must explain this share, or come this near to the best file.
inline constexpr double kExplainedWithoutName = 0.75;
inline constexpr double kExplainedGapWithoutName = 0.1;
/// Two loosely fitting files whose evidence is closer than this are ambiguous.
inline constexpr double kDecisiveEvidence = 6;
/// A name is not believed if another step explains this much more of the file.
inline constexpr double kExplainedToOverruleName = 0.25;

// Later steps that fit the same file (lookahead.cpp)

/// Bounds the time. Beyond it, the reference's values are used in place of the device's.
inline constexpr size_t kLookaheadSteps = 24;
/// Two steps fit a file equally well within these margins. Nearly equal tensors differ in a few
/// elements, such as those that a Clip cuts off.
inline constexpr double kAsGoodUnexplainedFactor = 1.1;
inline constexpr double kAsGoodUnexplainedMargin = 0.001;
inline constexpr double kAsGoodOvershootFactor = 1.5;
/// A better correlation counts if it explains at most this much less. An operand's zero point that
/// is off by one lowers the explained share, but not the correlation.
inline constexpr double kCloserExplainedMargin = 0.15;
/// Only a step that is nearly an increasing function of this one can share a tightly fitting file.
inline constexpr double kConcordanceToShareFile = 0.9;
/// A later step has a file of its own if one explains this share, and is this close or this well
/// correlated. Both steps are computed from the same device values, so it should fit well.
inline constexpr double kCloseShareOfOwnFile = 0.8;
inline constexpr double kCorrelationOfOwnFile = 0.9999;
inline constexpr double kExplainedShareOfOwnFile = 0.5;

// Refitting operands (operand_refit.cpp, refine_encoding.cpp)

/// A refit must leave at most this share of the misfit, and add this much evidence. Chance, and a
/// fault in the step itself, achieve less.
inline constexpr double kMuchBetter = 0.6;
inline constexpr double kLeastEvidenceGain = 12;
/// The first rule for rounding weights needs less, as a wrong rule would add error.
inline constexpr double kMisfitToAdoptRounding = 0.8;
/// A refit that shows an operand's scale to be wrong blames that layer. It needs this share of
/// unexplained elements, this many elements, and this gain in evidence.
inline constexpr double kFaultyShare = 0.02;
inline constexpr size_t kFewestToBlame = 256;
inline constexpr double kEvidenceGainToBlame = 150;
/// An operand that fits its own step this loosely is suspect already, and needs no such proof.
inline constexpr double kCloseShareOfSuspect = 0.5;
/// Bounds the time: each trial computes all steps from the nearest files.
inline constexpr size_t kLongestRefitRoute = 8;
/// The errors of fitted scales add up along a graph. A change of the scale's logarithm, or of the
/// zero point, up to this size corrects them and shows no fault.
inline constexpr double kLargestScaleCorrection = 0.14;
inline constexpr int kLargestZeroPointCorrection = 2;
/// The relative step between the three gains through which a parabola is fitted.
inline constexpr double kGainProbe = 0.01;
/// If that step changes the misfit by a smaller share, the layer does not depend on the gain.
inline constexpr double kLeastGainSensitivity = 0.02;
/// A gain that leaves more of the misfit only follows the rounding noise.
inline constexpr double kMisfitToCorrectGain = 0.97;
/// Little more than rounding leaves, so there is nothing to gain below it.
inline constexpr double kMisfitToStopRefining = 0.11;
/// A move, and a whole round, must lower the misfit to this share. Less is noise.
inline constexpr double kMisfitToAcceptMove = 0.985;
inline constexpr double kMisfitToRepeatRound = 0.9;
/// With a large enough gain, any reader's bias stops mattering, so the search must not go there.
inline constexpr float kMostOctaves = 6;
/// These two bound the time.
inline constexpr int kMostRefineRounds = 8;
inline constexpr int kMostRefineRepeats = 8;
/// A change of the scale or the zero point is undone if the misfit grows by less than this factor.
inline constexpr double kMisfitToUndoMove = 1.1;

// How far a fitted scale is trusted (scale_evidence.cpp, dump_alignment.cpp)

/// Fewer elements fit many scales and zero points about equally well.
inline constexpr size_t kFewestToFitWell = 256;
/// Elements are not enough to confirm a scale: a Softmax has many, but few that are not 0.
inline constexpr double kEvidenceToConfirmScale = 100;
/// A scale is confirmed if the reader fits clearly worse at both of these multiples of it.
inline constexpr double kSmallerScaleProbe = 0.8;
inline constexpr double kLargerScaleProbe = 1.25;
/// If a smaller share of the first layer's elements is unexplained, the device had these inputs.
inline constexpr double kFewWrongAtStart = 0.02;
/// The relative error allowed for a fitted scale. A linear step's own fit absorbs an error in its
/// operand's scale, and a nonlinear one's cannot.
inline constexpr double kLinearScaleTolerance = 0.005;
inline constexpr double kNonlinearScaleTolerance = 0.02;
/// A scale that differs from the model's is a fault only if the device keeps this many others.
inline constexpr int kFewestKeptToBlameScale = 3;
/// A run is quantized if over one file in four is. Tools write some tensors of such a run as
/// floats.
inline constexpr int kQuantizedFileOneIn = 4;

// Channel gains (channel_gains.cpp, rescaled_files.cpp)

/// These two bound the time of fitting one channel's gain.
inline constexpr size_t kMostPointsPerChannel = 1024;
inline constexpr int kGainRefinements = 5;
/// With fewer elements in a channel, some gain fits any values.
inline constexpr size_t kFewestPerChannel = 8;
/// Gains are tried from this share of unexplained elements on. Small channels need a larger one.
inline constexpr double kUnexplainedToTryGains = 0.005;
inline constexpr double kUnexplainedToTryGainsOfFew = 0.25;
/// Gains must lower the misfit to this share. They need less if an operand has gains already.
inline constexpr double kMisfitToKeepGains = 0.85;
inline constexpr double kMisfitToAdoptGains = 0.6;
/// Equalization changes many channels. Gains for fewer than this share of them are a fault.
inline constexpr double kLeastUnevenShare = 0.25;

// Pairing by readers and by place (by_readers.cpp, by_place.cpp)

/// Enough to get past the nodes that a device fuses into one layer.
inline constexpr size_t kMostReaders = 6;
/// In steps. It bounds the time, since all that a reader needs has to run too.
inline constexpr size_t kFurthestReader = 40;
/// With a scale that is only guessed, a layer's result resembles its file no better than this.
inline constexpr double kPromisingCorrelation = 0.6;
/// A reader confirms a file if it then explains most of its own.
inline constexpr double kConfirmingShare = 0.6;
/// A tight fit with a stated scale and this much evidence cannot be chance, and ends the search.
inline constexpr double kEvidenceOfProof = 200;
/// These two bound the time: the hypotheses that are tested, and those whose scale is refined.
inline constexpr size_t kMostHypotheses = 400;
inline constexpr size_t kMostRefinedHypotheses = 4;
/// Only a layer with a bias depends on the scale, and the first reader may have none.
inline constexpr size_t kReadersToRefineScale = 3;
/// Where the readers fit tightly already, a smaller improvement only follows their rounding.
inline constexpr double kMisfitToRefineTightFit = 0.6;
/// A reader that has its file already, through another operand, must improve to this share.
inline constexpr double kMisfitOfPairedReader = 0.8;
/// Bounds the time: each file that is paired by its place repeats the walk from there.
inline constexpr size_t kMostRepairs = 6;
/// Nothing is paired behind a destroyed tensor, so it is at one of the first steps without a file.
inline constexpr size_t kMostPlaces = 10;
/// As in a product, its bias and its activation.
inline constexpr size_t kMostFusedSteps = 3;
/// Bounds the types and layouts that are tried while the dump's own are not known.
inline constexpr size_t kMostReadings = 6;
/// A kind of step is dumped if one in three of the earlier steps of that kind has a file.
inline constexpr int kPairedStepOneIn = 3;
/// Behind channel gains, a scale that is fitted to fewer elements is a guess.
inline constexpr size_t kFewestToPairBehindGains = 256;

// Two dumps (two_dumps/)

/// Elements kept for each way to read a file. Every pair of files is compared, so it is small.
inline constexpr size_t kFingerprintSize = 512;
/// Fewer values agree by chance.
inline constexpr int kFewestToAgree = 4;
/// The largest distance that chance does not explain, for few values and for more.
inline constexpr int kFewestToAgreeLoosely = 32;
inline constexpr double kConvincingDistanceOfFew = 0.05;
inline constexpr double kConvincingDistance = 0.2;
/// A less usual reading must halve the distance, and gain this much besides.
inline constexpr double kUnusualReadingDistance = 0.01;
/// Of two tensors that both resemble a third, the nearer must be this many times nearer.
inline constexpr double kNearerFactor = 3;
/// Beyond it, two tensors are unrelated, and neither pair nor make another pair ambiguous.
inline constexpr double kLargestDistance = 0.6;
/// Quantizing also puts small values at the lowest code, but adds less distance than this.
inline constexpr double kDistanceOfRounding = 0.01;
/// A Relu's result has this much more of its values at the lowest than its input has.
inline constexpr double kRectifiedShare = 0.25;
/// A pair by name that is this near is right, whatever else resembles it.
inline constexpr double kDistanceToKeepName = 0.01;
/// One or two tensors with another's values may be faults. More mean that the names are wrong.
inline constexpr size_t kFewestMisnamed = 3;
/// Names that share a smaller part of their letters are unrelated.
inline constexpr double kLeastNameSimilarity = 0.3;
/// In words. The nodes of one fused layer differ only in a short suffix.
inline constexpr size_t kLongestNameSuffix = 3;
/// An early fault spoils the fits behind it, so equal scales in the first pairs are enough.
inline constexpr int kPairsToShareScales = 3;
/// Bounds the time of guessing a file's type.
inline constexpr size_t kMostInspected = 16384;
/// In floats, nearly all top bytes are usual exponents, and clearly fewer of the middle bytes are.
inline constexpr int kLeastTenthsInTopByte = 9;
inline constexpr int kMostTenthsInMiddleByte = 7;
/// With fewer bytes, codes would look like float16 by chance.
inline constexpr size_t kFewestFloat16Bytes = 128;
/// int8 is the usual type, so uint8 must give a clearly smaller variance.
inline constexpr double kVarianceToPreferUnsigned = 0.8;

}  // namespace quantscope::dumps
