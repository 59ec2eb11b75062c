"""Other libraries' parameters that our estimators refuse, and what does their job here.

The lists cover XGBoost, CatBoost and LightGBM with their aliases. Names are set apart by spaces.
"""

_BY_COUNTERPART = {
    "forest_size, and count each tree as a round": "num_parallel_tree",
    "n_estimators": """iterations num_boost_round num_trees num_tree num_iterations num_iteration
        num_round num_rounds nrounds n_iter max_iter""",
    "learning_rate": "shrinkage_rate",
    "max_depth": "depth",
    "max_leaves, with grow_policy='lossguide'": "num_leaves num_leaf max_leaf max_leaf_nodes",
    "max_bin": "max_bins",
    "max_bin, which is one more": "border_count",
    "reg_lambda": "l2_leaf_reg lambda_l2 l2_regularization",
    "reg_alpha": "lambda_l1 l1_regularization",
    "gamma": "min_split_gain min_gain_to_split",
    "min_child_weight": """min_sum_hessian_in_leaf min_sum_hessian_per_leaf min_sum_hessian
        min_hessian""",
    "min_child_weight, which sums hessians and so counts rows only under squared error": """
        min_data_in_leaf min_data_per_leaf min_data min_child_samples min_samples_leaf""",
    "max_delta_step": "max_tree_output max_leaf_output poisson_max_delta_step",
    "subsample": "bagging_fraction bagging sub_row",
    "subsample, which draws rows in every round": "bagging_freq subsample_freq",
    "subsample, which draws all rows alike": "bootstrap_type sampling_method data_sample_strategy",
    "subsample, which in ranking draws whole queries": "bagging_by_query sampling_unit",
    "colsample_bytree": "feature_fraction sub_feature",
    "colsample_bylevel": "rsm",
    "colsample_bynode": "feature_fraction_bynode sub_feature_bynode",
    "monotone_constraints": "monotone_constraint monotonic_cst mc",
    "objective": "loss_function loss objective_type application app",
    "tree_method": "updater updater_seq",
    "base_score, which is fitted if unset": "boost_from_average",
    "class_weight": "class_weights",
    "class_weight='balanced'": "auto_class_weights is_unbalance unbalance unbalanced_sets",
    "cat_features": """categorical_feature categorical_features categorical_column cat_feature
        cat_column feature_types""",
    "one_hot_max_size": "max_cat_to_onehot",
    "eval_metric": "metric metrics metric_types custom_metric custom_loss feval",
    "eval_metric, as in 'ndcg@10'": "eval_at ndcg_eval_at ndcg_at map_eval_at map_at",
    "early_stopping_rounds": """od_wait od_type use_best_model early_stopping_round early_stopping
        n_iter_no_change""",
    "callbacks=[EarlyStopping(rounds, min_delta=...)]": "early_stopping_min_delta",
    "callbacks=[EarlyStopping(rounds, metric_name=...)]": "first_metric_only",
    "callbacks=[Checkpoint(path)]": """save_snapshot snapshot_file snapshot_interval snapshot_freq
        save_period""",
    "validation_fraction": "eval_fraction",
    "callbacks": "callback",
    "importance_type": "saved_feature_importance_type",
    "precision": "use_quantized_grad gpu_use_dp single_precision_histogram",
    "random_state": """random_seed data_random_seed data_seed bagging_seed bagging_fraction_seed
        feature_fraction_seed objective_seed""",
    "device": "task_type device_type gpu_id gpu_device_id devices device_config",
    "n_jobs": "thread_count num_threads num_thread nthreads",
    "process_group": """num_gpu n_gpus gpu_device_id_list num_machines num_machine machines nodes
        machine_list_filename machine_list_file machine_list mlist tree_learner
        tree_learner_type tree_type tree""",
    "verbose": "silent logging_level verbose_eval metric_period metric_freq output_freq",
    "fit's X": "data train train_data train_data_file data_filename",
    "fit's y": "label label_column",
    "fit's sample_weight": "weight weight_column",
    "fit's qid": "group group_id group_column query query_id query_column",
    "fit's eval_set": """valid valid_data valid_data_file valid_filenames test test_data
        test_data_file is_provide_training_metric is_training_metric training_metric
        train_metric""",
    "fit's init_model": "input_model model_input model_in",
    "model_.save": "output_model model_output model_out",
    "model_.shap_values": "predict_contrib is_predict_contrib contrib",
    "predict's output_margin": "predict_raw_score is_predict_raw_score predict_rawscore raw_score",
    "predict's iteration_range": "start_iteration_predict num_iteration_predict",
    "the method apply": "predict_leaf_index is_predict_leaf_index leaf_index",
}
COUNTERPARTS = {name: ours for ours, names in _BY_COUNTERPART.items() for name in names.split()}

_ONLY_IN_XGBOOST = """
    debug_synchronize default_direction
    disable_default_eval_metric expectile_alpha extmem_single_page fail_on_invalid_gpu_id
    feature_selector lambdarank_bias_norm lambdarank_normalization
    lambdarank_num_pair_per_sample lambdarank_pair_method lambdarank_score_normalization
    lambdarank_unbiased max_cached_hist_node max_cat_threshold ndcg_exp_gain
    normalize_type num_feature num_target one_drop opt_dense_col process_type
    rate_drop refresh_leaf sample_type seed_per_iteration sketch_eps sketch_ratio skip_drop
    max_row_perbatch sparse_threshold tolerance top_k use_cuda_async_pool use_rmm
    validate_parameters
"""
_ONLY_IN_CATBOOST = """
    allow_const_label allow_writing_files approx_on_full_history bagging_temperature
    best_model_min_trees boosting_type class_names classes_count combinations_ctr
    counter_calc_method ctr_description ctr_history_unit ctr_leaf_count_limit
    ctr_target_border_count data_partition dev_efb_max_buckets dev_score_calc_obj_block_size
    dictionaries diffusion_temperature feature_border_type feature_calcers
    final_ctr_computation_mode first_feature_use_penalties fixed_binary_splits fold_len_multiplier
    fold_permutation_block gpu_cat_features_storage gpu_ram_part has_time ignored_features
    input_borders langevin leaf_estimation_backtracking leaf_estimation_method metadata
    model_shrink_mode model_shrink_rate model_size_reg mvs_reg name nan_mode od_pval output_borders
    penalties_coefficient per_feature_ctr per_float_feature_quantization
    per_object_feature_penalties pinned_memory_size posterior_sampling random_score_type
    random_strength sampling_frequency score_function simple_ctr sparse_features_conflict_fraction
    store_all_simple_ctr target_border text_processing tokenizers train_dir used_ram_limit
"""
_ONLY_IN_LIGHTGBM = """
    auc_mu_weights bin_construct_sample_cnt blacklist boost boosting bundle cat_l2 cat_smooth
    cegb_penalty_feature_coupled cegb_penalty_feature_lazy cegb_penalty_split cegb_tradeoff config
    config_file convert_model convert_model_file convert_model_language deterministic drop_rate
    drop_seed enable_bundle enable_sparse extra_seed extra_tree extra_trees fair_c fc feature_contri
    feature_contrib feature_penalty feature_pre_filter force_col_wise force_row_wise forced_splits
    forced_splits_file forced_splits_filename forcedbins_filename forcedsplits_filename fp fs
    gpu_platform_id has_header header hist_pool_size histogram_pool_size ignore_column
    ignore_feature is_enable_bundle is_enable_sparse is_pre_partition is_save_binary
    is_save_binary_file is_sparse label_gain lambdarank_norm lambdarank_position_bias_regularization
    lambdarank_truncation_level linear_lambda linear_tree linear_trees local_listen_port local_port
    max_bin_by_feature max_drop mc_method mc_penalty min_data_in_bin min_data_per_group
    monotone_constraining_method monotone_constraints_method monotone_penalty
    monotone_splits_penalty ms_penalty multi_error_top_k name_pred neg_bagging neg_bagging_fraction
    neg_sub_row neg_subsample num_classes num_grad_quant_bins other_rate output_result
    parser_config_file path_smooth port pos_bagging pos_bagging_fraction pos_sub_row pos_subsample
    pre_partition precise_float_parser pred_early_stop pred_early_stop_freq pred_early_stop_margin
    pred_name predict_disable_shape_check predict_name predict_result prediction_name
    prediction_result quant_train_renew_leaf refit_decay_rate reg_sqrt save_binary sigmoid sparse
    stochastic_rounding subsample_for_bin task time_out top_rate topk two_round two_round_loading
    uniform_drop use_missing use_two_round_loading xgboost_dart_mode zero_as_missing
"""
WITHOUT_COUNTERPART = frozenset((_ONLY_IN_XGBOOST + _ONLY_IN_CATBOOST + _ONLY_IN_LIGHTGBM).split())
