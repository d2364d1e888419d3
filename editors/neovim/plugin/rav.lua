vim.filetype.add({ extension = { rav = "rav" } })
vim.lsp.enable("rav")

-- The grammar lies beside this plugin. Until it is built, there is no highlighting.
local grammar = vim.fs.joinpath(debug.getinfo(1, "S").source:sub(2), "../../../tree-sitter-rav")
local parser = vim.fs.normalize(grammar .. "/rav.so")
if vim.uv.fs_stat(parser) then
  vim.treesitter.language.add("rav", { path = parser })
  for _, name in ipairs({ "highlights", "folds" }) do
    local lines = vim.fn.readfile(vim.fs.normalize(grammar .. "/queries/" .. name .. ".scm"))
    vim.treesitter.query.set("rav", name, table.concat(lines, "\n"))
  end
end
