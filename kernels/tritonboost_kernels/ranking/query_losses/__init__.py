"""QueryRMSE and QuerySoftMax: a maximum and a sum for each group, then a pass by row."""
