"""The sections that the regressor's and the classifier's docstrings share."""

SECTIONS = """
    Each member is one hidden layer whose output weights come from linear solves.

    Parameters
    ----------
    effort : {{"fast", "balanced", "best"}}, default="balanced"
        How many members to try, and how large.
    time_limit : float, optional
        Seconds after which the best blend so far is kept. Reading the table and one small member
        always finish. A fit that meets the limit is not reproducible.
    categorical_features : "auto", or a list of names, positions or booleans, default="auto"
        Columns to treat as categories whatever they hold, such as codes written as numbers.
    text_features : "auto", None, or a list of names, positions or booleans, default="auto"
        The columns to read as words. "auto" takes those that hold phrases whose words recur.
    monotonic_cst : dict or array-like of shape (n_features,), optional
        1 for a column with which the prediction must never fall, −1 for never rise, and 0 for
        neither. A dict's keys are names or positions. With two classes, it applies to the second
        one's probability, and more classes are refused.
    interaction_cst : {{"no_interactions", "pairwise"}} or a list of lists of columns, optional
        Which columns may act together, as scikit-learn's histogram boosting takes it. Names work
        as well as positions. The columns that no list has form one more. Without interactions,
        the model is a sum of its `terms`.
    min_samples_node : int, default=3
        The fewest training rows behind any point, category or word that the model stores. At 1
        it can be a little more accurate, and holds rounded copies of the rows themselves.
    random_state : int, Generator, RandomState or None, default=None
    n_jobs : int, optional
        Threads to use; by default, every core allowed. The model does not depend on it.
    verbose : int, default=0
        1 shows a progress bar with the blend's held-out loss, and 2 also the time of each phase.
    {parameters}

    Attributes
    ----------
    estimated_error_ : float
        The error to expect on new rows, from the held-out ones. It is {error}.
    baseline_error_ : float or None
        The error of the best constant on those same rows. None if a loaded file lacks it.
    error_name_ : str
        What those two measure, in words.
    validation_scores_ : dict
        The usual metrics on the held-out rows, by scikit-learn's names, as in
        ``model.validation_scores_["r2"]``. Empty for a model that release 0.1 or 0.2 fitted.
    feature_importances_ : ndarray of shape (n_features,)
        Permutation importance, measured on the predictions, as shares that add up to 1.
    encoder_ : elmx.preprocessing.TableEncoder or None
        Its `column_kinds_` tells how each column was read. None for a sparse X.
    {attributes}
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had string column names.

    References
    ----------
    Friedman, "Multivariate adaptive regression splines", Annals of Statistics, 1991.

    Huang, Chen and Siew, "Universal approximation using incremental constructive feedforward
    networks with random hidden nodes", IEEE Transactions on Neural Networks, 2006.
"""
