// Two steps lead to a model that a target keeps as it is. Weights may be tuned in between.

#pragma once

#include "core/targets/import.h"

namespace quantscope::targets {

/// Gives a scale for each channel to the weights of which only some channels lack room, so that the
/// others keep their codes. The model computes the same.
void split_scales_that_lack_room(EncodedModel& model, const Target& target);

/// As `conform`, with coarser scales for the weights whose sums could overflow or saturate.
void choose_for(EncodedModel& model, const Target& target);
/// Likewise, for biases that are still to be corrected. One that outgrew its bits would have the
/// importer round the layer's weights again.
void choose_with_room_for_biases(EncodedModel& model, const Target& target);

/// Rounds the constants, and makes the few further changes after which the importer changes
/// nothing. If its rules do not converge, `changes` holds what it would still change.
Imported settle(EncodedModel model, const Target& target);

}  // namespace quantscope::targets
