from .evaluating import SetupEvaluation as SetupEvaluation, evaluate_setups as evaluate_setups
from .generating import (
    GeneratedSetups as GeneratedSetups,
    balanced_setups as balanced_setups,
    drawn_setups as drawn_setups,
    write_setups as write_setups,
)
from .openings import BookSpec as BookSpec, OpeningBook as OpeningBook, make_book as make_book
from .predictor import (
    Predictor as Predictor,
    SetupPrediction as SetupPrediction,
    predict_setups as predict_setups,
)
from .predictor_training import PredictorQuality as PredictorQuality, train_predictor as train_predictor
