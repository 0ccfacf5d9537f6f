% Bird attributes, under the names that CUB-200-2011 gives them.
% Attributes that a concept bank lacks are never true, so the base serves any subset of them.

% Define: plumage in broader words. A bird has the trait when it has any one of the attributes.
trait("dark_head",("has_crown_color::black";"has_forehead_color::black";"has_nape_color::black")).
trait("brown_head",("has_crown_color::brown";"has_forehead_color::brown";"has_nape_color::brown")).
trait("dark_above",("has_back_color::black";"has_upperparts_color::black")).
trait("brown_above",("has_back_color::brown";"has_upperparts_color::brown")).
trait("grey_above",("has_back_color::grey";"has_upperparts_color::grey")).
trait("dark_below",("has_belly_color::black";"has_breast_color::black";"has_underparts_color::black")).
trait("white_below",("has_belly_color::white";"has_breast_color::white";"has_underparts_color::white")).
trait("buff_below",("has_belly_color::buff";"has_breast_color::buff";"has_underparts_color::buff")).
trait("yellow_below",("has_belly_color::yellow";"has_breast_color::yellow";"has_underparts_color::yellow")).
trait("pale_below",("white_below";"buff_below")).
trait("streaked",("has_back_pattern::striped";"has_breast_pattern::striped";"has_wing_pattern::striped")).
trait("small",("has_size::very_small_(3_-_5_in)";"has_size::small_(5_-_9_in)")).
holds(S,T) :- trait(T,C), holds(S,C).

% Define: kinds of bird, as a field guide would sketch them.
holds(S,"countershaded") :- holds(S,"dark_above"), holds(S,"pale_below").
holds(S,"all_dark") :- holds(S,"dark_head"), holds(S,"dark_above"), holds(S,"dark_below"),
    not holds(S,"pale_below"), not holds(S,"yellow_below").
holds(S,"songbird_like") :- holds(S,"small"), holds(S,"has_shape::perching-like").
holds(S,"seed_eater_like") :- holds(S,"songbird_like"), holds(S,"has_bill_shape::cone").
holds(S,"sparrow_like") :- holds(S,"seed_eater_like"), holds(S,"brown_above"), holds(S,"streaked").

% Test: a part may have several colours, but only one size, length, shape or pattern.
one_of("size",("has_size::very_small_(3_-_5_in)";"has_size::small_(5_-_9_in)";
    "has_size::medium_(9_-_16_in)";"has_size::large_(16_-_32_in)")).
one_of("bill length",("has_bill_length::shorter_than_head";
    "has_bill_length::about_the_same_as_head";"has_bill_length::longer_than_head")).
one_of("bill shape",("has_bill_shape::all-purpose";"has_bill_shape::cone";"has_bill_shape::dagger")).
one_of("wing shape",("has_wing_shape::rounded-wings";"has_wing_shape::pointed-wings")).
one_of("tail shape",("has_tail_shape::notched_tail";"has_tail_shape::pointed_tail")).
one_of("back",("has_back_pattern::solid";"has_back_pattern::striped";"has_back_pattern::multi-colored")).
one_of("wing",("has_wing_pattern::solid";"has_wing_pattern::striped";"has_wing_pattern::multi-colored")).
:- one_of(G,A), one_of(G,B), A < B, holds(S,A), holds(S,B).
