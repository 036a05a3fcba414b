module.exports = [
  require("@eslint/js").configs.recommended,
  {
    languageOptions: { sourceType: "module", globals: require("globals").browser },
    rules: { eqeqeq: ["error", "smart"], "no-eval": "error", "no-var": "error", "prefer-const": "error" },
  },
];
