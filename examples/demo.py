"""Train and score on scikit-learn's breast cancer table, on the GPU if there is one."""

import time

from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from tritonboost import TritonBoostClassifier

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

start = time.perf_counter()
classifier = TritonBoostClassifier(n_estimators=200, learning_rate=0.1, max_depth=3)
classifier.fit(X_train, y_train)
seconds = time.perf_counter() - start

print(f"Trained on {len(X_train)} rows on {classifier.device_} in {seconds:.1f} s")
print(f"Test accuracy: {classifier.score(X_test, y_test):.3f}")
print(f"Test log loss: {log_loss(y_test, classifier.predict_proba(X_test)):.3f}")
