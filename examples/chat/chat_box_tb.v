// Types the lines of the file +lines=FILE into the chat box, each after the last one's answer, and
// prints both sides.
`timescale 1ns / 1ps

module chat_box_tb;
    parameter MEM_DIR = ".";
    parameter [31:0] STOP_ID = 0;
    localparam PATIENCE = 100000;

    reg clk = 0, resetn = 0;
    always #5 clk = !clk;

    reg [7:0] line_data = 0;
    reg line_valid = 0;
    wire [7:0] answer_data;
    wire line_ready, answer_last, answer_stopped, answer_valid, doubtful;
    chat_box #(.MEM_DIR(MEM_DIR), .STOP_ID(STOP_ID)) box (
        .clk(clk), .resetn(resetn),
        .line_data(line_data), .line_valid(line_valid), .line_ready(line_ready),
        .answer_data(answer_data), .answer_last(answer_last), .answer_stopped(answer_stopped),
        .answer_valid(answer_valid), .answer_ready(1'b1), .doubtful(doubtful)
    );

    task send(input [7:0] character);
        begin
            {line_data, line_valid} <= {character, 1'b1};
            @(posedge clk);
            while (!line_ready) @(posedge clk);
            line_valid <= 1'b0;
        end
    endtask

    // The echo starts before the line has ended, so its answer is printed afterward.
    reg [7:0] answer [0:65535];
    integer size = 0, answers = 0, quiet = 0;
    always @(posedge clk) begin
        quiet <= answer_valid || line_valid && line_ready ? 0 : quiet + 1;
        if (answer_valid) begin
            answer[size % 65536] <= answer_data;
            size <= size + 1;
            answers <= answers + answer_last;
        end
        if (quiet == PATIENCE || doubtful || answer_valid && answer_last && !answer_stopped)
            $fatal(1, "FAIL: no answer, a flagged prompt, or an answer with no stop id");
    end

    reg [8*1024-1:0] path;
    integer file, character, lines = 0, printed = 0;
    initial begin
        file = 0;
        if ($value$plusargs("lines=%s", path)) file = $fopen(path, "r");
        if (file == 0) $fatal(1, "FAIL: give +lines=FILE");
        repeat (2) @(posedge clk);
        resetn <= 1;
        character = $fgetc(file);
        while (character != -1) begin
            $write("you:  ");
            while (character != -1 && character != "\n") begin
                $write("%c", character[7:0]);
                send(character[7:0]);
                character = $fgetc(file);
            end
            send("\n");
            lines = lines + 1;
            wait (answers == lines);
            @(posedge clk);
            $write("\necho: ");
            while (printed < size) begin
                $write("%c", answer[printed % 65536]);
                printed = printed + 1;
            end
            character = $fgetc(file);
        end
        $display("PASS: %0d turns", lines);
        $finish;
    end
endmodule
