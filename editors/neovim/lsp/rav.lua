---@type vim.lsp.Config
return {
  cmd = { "rav", "lsp" },
  filetypes = { "rav" },
  root_markers = { ".git" },
  -- Hints carry the results of builds.
  on_attach = function(_, buffer)
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  end,
}
