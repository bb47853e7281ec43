"""The engine's constants, each with its reason. Those that depend on `effort` are in efforts.py."""

# ---- Tasks for the threads

# A task covers at most this many rows, so that Ctrl-C acts soon and the threads share evenly.
TASK_ROWS = 24_576
# It also reads at most this many values, which bounds its temporary arrays.
TASK_VALUES = 1 << 22
# With fewer rows, a task would spend its time in Python.
FEWEST_TASK_ROWS = 256

# ---- Rows and folds

# A lighter row changes nothing, and its weight could vanish in float32.
LEAST_WEIGHT = 1e-9
# Up to this many rows are sorted before they are shuffled, so that their order cannot matter.
SORTED_ROWS = 1000
# A fold holds out this share of a long table, within these numbers of rows. Fewer rows over all
# the folds would make the choices noisy, and more in one fold would not change them.
HELD_OUT_SHARE = 0.125
FEWEST_HELD_OUT = 2500
MOST_HELD_OUT = 20_000
# With `time`, a window holds out this share of the rows.
LATE_SHARE = 0.2
# With `time` and `groups`, the held-out groups may take this share of the early rows with them.
EARLY_SHARE_LOST = 0.3
# So many rows show whether the columns take few enough values to repeat by chance.
DUPLICATE_SAMPLE_ROWS = 2000
# Repeats are copies if at least this share of the distinct rows have a multiple of one number.
REGULAR_SHARE = 0.95
# Or if, in one class, this share of the distinct rows recur, and this many times the largest's.
UPSAMPLED_SHARE = 0.2
UPSAMPLED_RATIO = 10.0
# Fewer repeated rows than this are no evidence of anything.
FEWEST_COPIED_ROWS = 5
# Up to this many rows show no pattern in their repeats.
PATTERNLESS_ROWS = 100
# With more equal copies of rows of few values, the table is likelier a designed experiment.
MOST_PLAIN_COPIES = 10
# A number is taken for an identifier, or for a measurement, if this share of its values differ.
UNIQUE_SHARE = 0.98
# Near copies are sought along this many measurements. They are nearer to each other than this
# share of the usual distance to this many neighbours.
NEAR_COLUMN_RANGE = (3, 8)
NEAR_SHARE = 0.15
NEAR_NEIGHBOURS = 8

# ---- Features

# The quantiles come from a sample of up to this many rows and values. More would hardly move them.
GRID_ROWS = 12_000
GRID_VALUES = 1 << 24
FEWEST_GRID_ROWS = 500
# Up to this many values that the sample missed are added, for a column that has few.
MOST_RARE_VALUES = 32
# The median that fills a blank comes from this many rows. A flag tells the members of the blank.
MEDIAN_ROWS = 5000
# Dates must span this many periods before their place in a cycle says more than the date does.
FEWEST_PERIODS = 1.2
# A trend or a slope carries on for this many times the span of the training rows. Under a log link
# a trend compounds, so it stops sooner.
TREND_SPANS = 10
COMPOUND_TREND_SPANS = 1
# One-hot features go to this many of a column's categories, if each has this share of the rows.
MOST_ONE_HOT = 12
LEAST_ONE_HOT_SHARE = 0.005
# Up to this many categories, one-hot features say all that a target encoding would.
FEW_CATEGORIES = 6
# Above this many, a category's count is a feature, and pairs of columns are searched.
MANY_CATEGORIES = 30
# Counts up to this are shared by many categories, so they name none.
SMALL_COUNT = 8
# Each encoded output adds a feature for each column, so only the most varied are encoded.
MOST_ENCODED_OUTPUTS = 8
# A category's mean is pulled towards zero as if by at least, and at most, this many rows.
PRIOR_ROWS = (1.0, 50.0)
# The robust scaling bends values towards this many standard deviations.
SOFT_CLIP = 4.0
# The distance between the two values of a flag, where other columns have unit spread.
FLAG_GAP = 1.4

# ---- Sparse nodes

# Pairs are searched among this many columns, those of the most categories.
MOST_SPARSE_COLUMNS = 9
# A pair of columns needs this many standard errors of evidence, and all of them together more.
PAIR_EVIDENCE = 4.0
COMBINATION_EVIDENCE = 6.0
# The search for pairs reads this many rows, and shrinks each cell's mean as if by this many.
SCREENED_ROWS = 30_000
SCREEN_PRIOR_ROWS = 10.0
# The clearest pairs are kept: at least this many, and more while their entries stay below this.
FEWEST_PAIRS = 8
PAIR_ENTRIES = 700_000
# Triples are made from this many of the clearest pairs.
PAIRS_FOR_TRIPLES = 5
# A smaller node value is a heavier penalty, which the rarer pairs need.
PAIR_VALUE = 0.8
WORD_PAIR_VALUE = 0.5
# The length of a text's TF-IDF vector, where a category's node has the value 1.
TEXT_NORM = 3.0
# Only the commonest nodes are kept, which bounds the memory and the file.
MOST_SPARSE_NODES = 300_000
MOST_SPARSE_WEIGHTS = 1 << 21
# The penalty, in rows, falls by this factor from step to step while the held-out loss does.
SPARSE_FIRST_ALPHA = 60.0
SPARSE_ALPHA_STEP = 3.0
SPARSE_N_ALPHAS = 7
SPARSE_LEAST_GAIN = 0.002
# Each Newton step is solved roughly, since the next one goes on from it.
CG_STEPS = 7
CG_TOL = 0.05

# ---- Newton steps

# Beyond this many outputs, they share one Gram matrix.
MOST_HESSIANS = 32
# Far from the optimum of a loss with a log or logit link, a Newton step can be wildly long.
LONGEST_STEP = 3.0
# With a log link, a rare large target would ask for a step whose exponential is absurd.
LONGEST_ROW_STEP = 5.0
# The ridge penalty on a ramp's weight, in rows, where all of the target's variance is noise.
RAMP_RIDGE = 100.0
# The noise variance is never taken for less, so that the penalty does not vanish.
LEAST_DISPERSION = 1e-4
# So many rows measure that variance well enough.
DISPERSION_ROWS = 8192
# Rows for proposals are drawn from a window this many times their number.
PROPOSAL_WINDOW = 6
# How much a row's curvature counts for its chance to be drawn, beside its gradient.
HESSIAN_BALANCE = 0.5
# A penalty or a width must lower the held-out loss by this share for the search to go on.
SEARCH_MARGIN = 1e-3

# ---- Ramps

# This share of the parents start afresh, so that new columns get their turn.
FRESH_SHARE = 0.12
# A round searches at least this many columns, and tries this many random ramps on each.
SEARCHED_COLUMNS = 20
N_SPANS = 10
# A sharp step can always fit some noise. It must beat a random ramp by this many noise variances.
STEP_MARGIN = 5.0
# So many of a round's best children are parents in the next.
N_CHILDREN = 8
# A block is chosen from this many times its number of candidates.
SHORTLIST = 2
# Now and then, all the pairs of up to this many features are screened, within this many
# multiply-adds. A few are kept if they beat the best of chance by this many standard errors.
MOST_SCREENED_FEATURES = 1000
PAIR_SCREEN_WORK = 3e8
SCREENED_PAIRS = 3
PAIR_SCREEN_MARGIN = 0.5
# Once only this share of the first loss is left, even a large part of the rest is no gain.
NEGLIGIBLE_LOSS = 0.02
# Ramps that trail the linear member give up if, at their pace over the last few blocks, they would
# need this many more to catch it. They are then grown on top of it.
CATCH_UP_BLOCKS = 12
# The first ramps also guide the other members, so they may have this many times its loss.
PILOT_ALLOWANCE = 1.5
# Joint ramps grow in this many rounds. Their cost is quadratic in the nodes, hence the limit.
JOINT_ROUNDS = 14
JOINT_MOST_NODES = 700
JOINT_ROW_SHARE = 0.6
JOINT_PATIENCE = 4
# Solving all the weights together fits more noise than stages do, so the penalty is heavier.
JOINT_RIDGE_FACTOR = 1.5

# ---- Smooth ramps

# On a longer table, the staged ramps have too little noise left for these to average out.
SMOOTH_ROWS = 16_000
# Even an unused feature is drawn, with this share of the mean chance.
SMOOTH_USAGE_FLOOR = 0.1
# The penalty starts at this many times a row's squared norm, and falls while that helps.
SMOOTH_FIRST_ALPHA = 12.0
SMOOTH_ALPHA_STEP = 4.0
SMOOTH_N_ALPHAS = 8
SMOOTH_STEPS = 3
# The pilot is too sure of its own rows, so they keep this share of their first curvature.
SMOOTH_FLAT_SHARE = 0.1

# ---- Boxes

# A feature's chance to be cut is this power of its use by the ramps, plus a share of the most used
# one's. The boxes are there to find what the ramps have missed.
CUT_USAGE_POWER = 0.3
CUT_USAGE_FLOOR = 0.02
# So many rows are drawn to find two that differ, between which the cut falls.
CUT_DRAWS = 6
# A mesh is cut until the typical row has this range of others in its box. So many rows measure it.
BOX_MATES = (2, 6)
BOX_SAMPLE_ROWS = 255
# The first round has this many meshes, or this many rows times meshes if that is more. Each later
# round doubles them, if they have gained this share of the effort's `tol` and their last half has
# gained this share of that.
FEWEST_MESHES = 6
FIRST_BOX_ENTRIES = 150_000
BOX_GAIN_TOLS = 0.3
BOX_GROWTH = 0.05
# Where the effort's weights would not be enough for this many meshes, the boxes are larger.
AFFORDED_MESHES = 24
# The penalty, in rows, if 100 meshes are planned. With more, each takes a shorter step. Few large
# meshes would overshoot, so they step as if there were this many.
BOX_ALPHA = 60.0
FEWEST_PLANNED_MESHES = 192

# ---- Formulas

# The search reads this range of held-out rows, and bins about this many values in all.
FEWEST_FORMULA_ROWS = 200
FORMULA_ROWS = 4000
FORMULA_WORK = 32_000_000
# It proposes a useless formula for about this share of tables, and at most this many formulas.
FORMULA_CHANCE = 0.05
MOST_FORMULAS = 6
# It is repeated, up to this many times, while it gains this multiple of the effort's `tol`.
FORMULA_SEARCHES = 3
FORMULA_GAIN_TOLS = 25

# ---- Category nodes

# Whole numbers may be codes if the sample has this many rows for each.
ROWS_PER_CODE = 4
# A search pairs up to this many discrete features, and tries parents on this many. It draws them
# anew each time, and a true category is this many times as likely as a number.
PAIRED_FEATURES = 12
SLOPED_FEATURES = 6
NOMINAL_MERIT = 4.0
# For those it reads this many rows. Two rows in one cell are evidence, so large tables show too.
SEARCH_ROWS = 4000
# So many of the latest useful combinations are tried with a parent, or a third feature.
EXTENDED_CROSSES = 2
# So many of its parents are curves along one feature, and the others ramp products.
CURVE_PARENTS = 10
# It shrinks each cell's mean as if by this many rows, and needs this many standard errors.
SEARCH_PRIOR_ROWS = 5.0
CATEGORY_EVIDENCE = 3.5
# A new term must gain this many times what the last block of ramps did. A search sees only a
# sample, so it passes on whatever gains this share of that.
NOMINAL_BAR = 0.5
NUMERIC_BAR = 2.0
ROUGH_SHARE = 0.5
# Up to this many terms of each kind are added after one search.
TERMS_PER_SEARCH = 3
# A term takes this share of its step, which leaves some of its effect for simpler nodes.
CATEGORY_RATE = 0.7
# It is refitted after every block while that gains this share of the block's gain. Otherwise
# the wait triples, up to this many blocks, and so does that for a search which found nothing.
REFIT_SHARE = 0.1
LONGEST_WAIT = 16
# The penalty starts from the last refit's, so a few rounds are enough.
PENALTY_ROUNDS = 4

# ---- Time

# The time is cut into this many equal steps, and into fewer for series that are many and short.
TIME_STEPS = (128, 16)
FEWEST_LEVEL_CELLS = 8192
FEWEST_SERIES_ROWS = 4
# Series are in at least this share of the steps that their rows would reach by chance.
LEAST_SERIES_PRESENCE = 0.75
# A search for series tries this many discrete features, and the pairs among this many.
SERIES_FEATURES = 6
PAIRED_SERIES_FEATURES = 3
# Before any ramp, up to this many rounds fit the series' terms that gain this much for each row.
FIRST_ROUNDS = 6
FIRST_TERM_SHARE = 0.01
# A wandering level must gain this many noise variances. Chance gains one or two.
LEVEL_EVIDENCE = 10.0
# It is judged by forecasts over these shares of the time, at this many stiffnesses. The longest
# is what users ask for, and the shorter ones are measured better.
LEVEL_HORIZONS = (0.01, 0.04, 0.16)
N_STIFFNESSES = 8
# A first level is pulled towards 0 as if by this share of one step's rows.
FIRST_LEVEL_PRIOR = 0.1
# A season has this many harmonics, and is fitted on about this many periods a year. It is kept
# if its chance on a random walk is below this.
HARMONICS = 2
SEASON_PERIODS = 24
SEASON_CHANCE = 0.002
# A trend is tried only if the levels of this many periods move one way, by this many standard
# errors. A random walk passes about one time in seventy.
DRIFT_PERIODS = 10
DRIFT_EVIDENCE = 3.0
# For the members that favour recent rows, a row's weight halves over these shares of the time.
HALF_LIVES = (0.25, 0.08)
# A second window is held out if each has this many rows.
FEWEST_WINDOW_ROWS = 30
# In time, a regression's weights in the blend add up to 1 within this. Otherwise they would
# follow one window's change of level, and stretch every series about the overall mean.
TIME_SUM_SPREAD = 0.001
# Nodes grown on the latest window are judged on this last share of it.
UPDATE_HELD_OUT = 0.25
# A link is chosen by quick fits to at most this many rows.
LINK_TRIAL_ROWS = 6000

# ---- Linear nodes

# A long table is first tried on this many rows, or this many for each weight. It is fitted whole
# if the trial's gain over the ramps is this many standard errors.
LINEAR_TRIAL_ROWS = 3000
TRIAL_ROWS_PER_WEIGHT = 20
LINEAR_EVIDENCE = 1.0
# Undoing the correlations costs the cube of the features, and only saves steps. It reads this
# many rows for each feature.
WHITENED_FEATURES = 512
GRAM_ROWS_PER_FEATURE = 20
# At each penalty there are up to this many steps. They stop once one gains less than this share of
# what the weights would gain from noise alone.
LINEAR_STEPS = 20
LINEAR_TOL = 0.01
# Slopes carry on beyond the training range if the line's loss is within this share of the ramps'.
LINE_ALLOWANCE = 0.1
# They do so too if ramps on the line have less than this share of the loss of ramps alone.
LINE_HEAD_START = 0.5
# So do slopes that cancel: the line has less than this share of the spread of independent terms.
CANCELLING_SPREAD = 0.3
# Only slopes of about this many standard errors carry on.
SLOPE_EVIDENCE = 4.0
# The discriminant tries adding these shares of the mean variance to every direction's.
DISCRIMINANT_SHRINKAGES = (3.0, 0.3, 0.01)
# The linear fit's penalty starts at this many rows, and falls by this factor. It stops once the
# loss is above its least by a share of this over the square root of the held-out rows.
LINEAR_FIRST_ALPHA = 2000
LINEAR_ALPHA_STEP = 5.0
LINEAR_RISE = 5.0
LINEAR_N_ALPHAS = 10

# ---- Radial nodes

# The penalty starts here, and is searched within this range.
RADIAL_FIRST_ALPHA = 0.1
RADIAL_ALPHA_RANGE = (2e-4, 1e3)
RADIAL_ALPHA_STEP = 4.0
# With less, nodes on pools get weights that cancel, and so magnify float32's rounding.
LEAST_POOLED_ALPHA = 2e-3
# The penalty is tried on parts that hold about this many held-out rows.
TRIAL_ROWS = 800
# The rest of a long table is fitted only if the trial's gain is this many standard errors, and
# up to two more where the rest is dear: one for each so many rows.
RADIAL_EVIDENCE = 1.5
DEAR_ROWS = 30_000
# The other folds are tried only if the first one's gain is this many.
FIRST_FOLD_EVIDENCE = 0.7
# A distance runs over the main columns: at least the first number, and on a short table more,
# up to the second. The centres of a long table hold at most `MOST_CENTRE_VALUES`.
RADIAL_COLUMN_RANGE = (24, 400)
RADIAL_COLUMN_VALUES = 300_000
MOST_CENTRE_VALUES = 1 << 25
# A row's pool is chosen among this many rows near it. Where the typical distance between rows is
# 1, this is that between two classes, and between the least and the greatest target.
POOL_WINDOW = 256
CLASS_GAP = 10.0
TARGET_GAP = 1.0
# A pool's mean is rounded to one of this many steps along each feature.
CENTRE_STEPS = 255
# So many rows choose where a part is split, and so many measure the typical distance in it.
SPLIT_ROWS = 100
DISTANCE_ROWS = 256
# So many of the strongest ramps show how much each column is used.
STRONGEST_NODES = 1000
# A stretched column keeps this share of its plain ranks, where the ramps saw no change.
RANK_SHARE = 0.5
# A column that is stretched less than this, beside the most stretched, is left out.
LEAST_STRETCH = 0.03
# A learned metric comes from this many rounds of a small layer with this many rows and penalty.
METRIC_ROUNDS = 3
METRIC_ROWS = 700
METRIC_ALPHA = 0.03
# It keeps this many directions. Adding some of its diagonal guards against chance directions.
MOST_DIRECTIONS = 48
DIAGONAL_SHARE = 0.3

# ---- The pool and the blend

# Once this share of the time limit has gone on encoding, the other folds are left out.
ENCODING_TIME = 0.3
# With a time limit, the first ramps leave this share of it for the other kinds.
SPARE_TIME = 0.3
# A candidate with less weight than this is not worth its time in every prediction.
LEAST_BLEND_WEIGHT = 0.02
# A new candidate's weight starts its search here.
NEWCOMER_WEIGHT = 0.2
# A correction's weight has this standard deviation in the prior, and its gain must be this many
# standard errors.
CORRECTION_SPREAD = 1.0
CORRECTION_EVIDENCE = 0.5
# A gain is counted as this many standard errors less than it was measured.
GAIN_DISCOUNT = 0.7
# One window's luck can favour any member, and a false trend does great harm. So in time, a
# candidate needs this many standard errors.
LATER_EVIDENCE = 2.0
# A member without levels cannot follow a late shift, so it must gain the first share.
# Gaining the second, levels and all, is evidence enough however short the windows.
LEVELS_MARGINS = (0.15, 0.7)
# Within these rows and values every kind is cheap, and the rows are too few to rule one out.
SHORT_TABLE = 4000
SHORT_VALUES = 800_000
# Ramps that took this many blocks show fine structure, which dearer kinds may fit better.
INTRICATE_BLOCKS = 25
# The blend takes up to this many Newton steps, each halved up to this many times. It stops once
# no weight moves by more than the tolerance. For the squared error one step is exact, unless the
# loss falls by this share, and with it the noise that holds the weights to their prior.
BLEND_STEPS = 8
BLEND_HALVINGS = 6
BLEND_TOL = 0.02
BLEND_FALL = 0.1
# For the estimate, each of this many parts of the rows is blended by the others' weights.
BLEND_PARTS = 4
# The held-out rows are cut into this many runs, to see whether neighbours err together.
DESIGN_BLOCKS = 12

# ---- Intervals

# Residual sizes are averaged in bands of the prediction, too large for one row to sway.
BAND_ROWS = 150
MOST_BANDS = 10
# No band is trusted to be free of error: each has at least this share of the mean size.
LEAST_BAND_SHARE = 0.05
# A model of the sizes needs this many rows, uses up to this many, and must gain this share.
FEWEST_SCALE_ROWS = 200
MOST_SCALE_ROWS = 8000
LEAST_SCALE_GAIN = 0.01
# The sizes that it learns from are clipped, so that no single row decides it.
SIZE_RANGE = (0.05, 8.0)
# Ratios take the place of differences if they lower the pinball loss at these levels by this share.
# This share of the target's spread is added to both sides of a ratio.
JUDGED_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
LEAST_RATIO_GAIN = 0.003
LOG_OFFSET = 0.002
# The residuals' quantiles are kept at this many even steps, and at finer ones in the tails.
QUANTILE_STEPS = 200

# ---- Importances

# About this many rows are predicted in all, within this range for each column.
IMPORTANCE_PROBES = 2048
IMPORTANCE_ROW_RANGE = (8, 256)
# Past the deadline, the probes encode about this many values, for at least this many columns.
LATE_IMPORTANCE_VALUES = 1 << 22
FEWEST_IMPORTANCE_COLUMNS = 24

# ---- Explanations

# A model keeps this many points to compare with, and fewer where they hold more values than this.
BACKGROUND_ROW_RANGE = (10, 100)
BACKGROUND_VALUES = 1 << 16
# They are made from a sample with this many rows for each.
BACKGROUND_ROWS_PER_POINT = 20
# A point that is a training row by chance trades a cell with another, up to this many times.
BACKGROUND_TRADES = 50
# The time grows with the background, so a user's is thinned to this many rows.
MOST_BACKGROUND = 1000
# Up to this many columns, every coalition is evaluated.
FEW_PLAYERS = 8
# Otherwise one row gets at least this many mixed rows, from this many pairs of permutations.
EXPLANATION_BUDGET = 1 << 13
FEWEST_PERMUTATION_PAIRS = 64
# Each output adds to the cost of a mixed row, so beyond this many the budget shrinks.
FEW_OUTPUTS = 10

# ---- Tables in partitions

# The correction from the unsampled rows has this many ramps, within this size of its Gram matrices.
REFIT_NODES = 1024
REFIT_GRAM_VALUES = 1 << 22
# Its penalty is that of other ramps, doubled fewer than this many times.
REFIT_N_ALPHAS = 16

# ---- Reviewing and watching

# A column is cut into up to this many segments, each with about this many background points. A
# category has one of its own if it has this share of the usual segment's rows.
MOST_SEGMENTS = 10
SEGMENT_POINTS = 8
LEAST_SEGMENT_SHARE = 0.4
# A curve of a model with interactions has up to this many points.
PROFILE_POINTS = 40
# A value is far if it is beyond the usual range by this many times that range. A column is, if
# this share of its values are, and at least this many.
FAR_SPANS = 3.0
FAR_SHARE = 0.25
FEWEST_FAR_ROWS = 10
# The usual range lies between these quantiles, if the background has this many nonzero values. It
# is at least this share of the whole range.
USUAL_RANGE = (0.1, 0.9)
FEWEST_USUAL_POINTS = 5
LEAST_USUAL_SHARE = 0.002
# A column is stuck if this share of the training rows had another value, and so would this many
# of the batch.
LEAST_VARIED_SHARE = 0.05
FEWEST_MISSED_ROWS = 25
# A column comes in runs if, in this many pairs of rows, it changes this much as often as by chance.
RUN_SAMPLE_ROWS = 1000
RUN_CHANGE_SHARE = 0.3
