vim.bo.commentstring = "// %s"
vim.bo.expandtab = true
vim.bo.shiftwidth = 4

if vim.treesitter.language.add("rav") then
  vim.treesitter.start()
end
