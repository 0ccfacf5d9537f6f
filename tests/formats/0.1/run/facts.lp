concept("fangs").
concept("snow").
concept("état \"x\"").
layer("fangs","1:input").
auc("fangs",100).
readable("fangs").
unused("fangs").
unstable("fangs","resampling").
unstable("fangs","noise").
unstable("fangs","gradient_step").
layer("snow","1:input").
auc("snow",100).
readable("snow").
used("snow").
layer("état \"x\"","1:input").
auc("état \"x\"",100).
readable("état \"x\"").
unused("état \"x\"").
sample("0").
predicted("0","dog").
label("0","dog").
holds("0","état \"x\"").
confidence("0","fangs",0).
confidence("0","snow",1).
confidence("0","état \"x\"",99).
sample("1").
predicted("1","wolf").
label("1","wolf").
holds("1","fangs").
holds("1","snow").
confidence("1","fangs",98).
confidence("1","snow",98).
confidence("1","état \"x\"",0).
sample("2").
predicted("2","dog").
label("2","dog").
confidence("2","fangs",1).
confidence("2","snow",1).
confidence("2","état \"x\"",1).
sample("3").
predicted("3","wolf").
label("3","wolf").
holds("3","fangs").
holds("3","snow").
holds("3","état \"x\"").
confidence("3","fangs",99).
confidence("3","snow",99).
confidence("3","état \"x\"",98).
sample("4").
predicted("4","dog").
label("4","dog").
confidence("4","fangs",3).
confidence("4","snow",0).
confidence("4","état \"x\"",1).
sample("5").
predicted("5","dog").
label("5","wolf").
holds("5","fangs").
confidence("5","fangs",99).
confidence("5","snow",2).
confidence("5","état \"x\"",1).
sample("6").
predicted("6","dog").
label("6","dog").
confidence("6","fangs",1).
confidence("6","snow",2).
confidence("6","état \"x\"",3).
sample("7").
predicted("7","wolf").
label("7","wolf").
holds("7","fangs").
holds("7","snow").
confidence("7","fangs",98).
confidence("7","snow",99).
confidence("7","état \"x\"",4).
sample("8").
predicted("8","dog").
label("8","dog").
holds("8","état \"x\"").
confidence("8","fangs",0).
confidence("8","snow",1).
confidence("8","état \"x\"",99).
sample("9").
predicted("9","dog").
label("9","wolf").
holds("9","fangs").
confidence("9","fangs",99).
confidence("9","snow",1).
confidence("9","état \"x\"",5).
sample("10").
predicted("10","dog").
label("10","dog").
holds("10","état \"x\"").
confidence("10","fangs",2).
confidence("10","snow",2).
confidence("10","état \"x\"",98).
sample("11").
predicted("11","wolf").
label("11","wolf").
holds("11","fangs").
holds("11","snow").
holds("11","état \"x\"").
confidence("11","fangs",97).
confidence("11","snow",99).
confidence("11","état \"x\"",98).
sample("12").
predicted("12","wolf").
label("12","dog").
holds("12","snow").
confidence("12","fangs",4).
confidence("12","snow",99).
confidence("12","état \"x\"",3).
sample("13").
predicted("13","wolf").
label("13","wolf").
holds("13","fangs").
holds("13","snow").
confidence("13","fangs",99).
confidence("13","snow",99).
confidence("13","état \"x\"",2).
sample("14").
predicted("14","dog").
label("14","dog").
holds("14","état \"x\"").
confidence("14","fangs",1).
confidence("14","snow",2).
confidence("14","état \"x\"",99).
sample("15").
predicted("15","wolf").
label("15","wolf").
holds("15","fangs").
holds("15","snow").
holds("15","état \"x\"").
confidence("15","fangs",98).
confidence("15","snow",99).
confidence("15","état \"x\"",99).
sample("16").
predicted("16","wolf").
label("16","dog").
holds("16","snow").
confidence("16","fangs",4).
confidence("16","snow",99).
confidence("16","état \"x\"",3).
sample("17").
predicted("17","wolf").
label("17","wolf").
holds("17","fangs").
holds("17","snow").
holds("17","état \"x\"").
confidence("17","fangs",99).
confidence("17","snow",98).
confidence("17","état \"x\"",98).
sample("18").
predicted("18","dog").
label("18","dog").
confidence("18","fangs",2).
confidence("18","snow",1).
confidence("18","état \"x\"",4).
sample("19").
predicted("19","wolf").
label("19","wolf").
holds("19","fangs").
holds("19","snow").
confidence("19","fangs",99).
confidence("19","snow",98).
confidence("19","état \"x\"",1).
sample("20").
predicted("20","dog").
label("20","dog").
confidence("20","fangs",1).
confidence("20","snow",1).
confidence("20","état \"x\"",2).
sample("21").
predicted("21","wolf").
label("21","wolf").
holds("21","fangs").
holds("21","snow").
holds("21","état \"x\"").
confidence("21","fangs",97).
confidence("21","snow",97).
confidence("21","état \"x\"",96).
sample("22").
predicted("22","dog").
label("22","dog").
confidence("22","fangs",1).
confidence("22","snow",5).
confidence("22","état \"x\"",2).
sample("23").
predicted("23","wolf").
label("23","wolf").
holds("23","fangs").
holds("23","snow").
holds("23","état \"x\"").
confidence("23","fangs",97).
confidence("23","snow",99).
confidence("23","état \"x\"",99).
sample("24").
predicted("24","dog").
label("24","dog").
holds("24","état \"x\"").
confidence("24","fangs",1).
confidence("24","snow",1).
confidence("24","état \"x\"",95).
sample("25").
predicted("25","wolf").
label("25","wolf").
holds("25","fangs").
holds("25","snow").
holds("25","état \"x\"").
confidence("25","fangs",100).
confidence("25","snow",99).
confidence("25","état \"x\"",99).
sample("26").
predicted("26","dog").
label("26","dog").
holds("26","snow").
confidence("26","fangs",2).
confidence("26","snow",95).
confidence("26","état \"x\"",1).
sample("27").
predicted("27","dog").
label("27","wolf").
holds("27","fangs").
holds("27","état \"x\"").
confidence("27","fangs",99).
confidence("27","snow",3).
confidence("27","état \"x\"",99).
sample("28").
predicted("28","dog").
label("28","dog").
holds("28","état \"x\"").
confidence("28","fangs",3).
confidence("28","snow",2).
confidence("28","état \"x\"",98).
sample("29").
predicted("29","wolf").
label("29","wolf").
holds("29","fangs").
holds("29","snow").
holds("29","état \"x\"").
confidence("29","fangs",98).
confidence("29","snow",96).
confidence("29","état \"x\"",99).
sample("30").
predicted("30","dog").
label("30","dog").
confidence("30","fangs",1).
confidence("30","snow",1).
confidence("30","état \"x\"",4).
sample("31").
predicted("31","wolf").
label("31","wolf").
holds("31","fangs").
holds("31","snow").
confidence("31","fangs",99).
confidence("31","snow",98).
confidence("31","état \"x\"",1).
sample("32").
predicted("32","dog").
label("32","dog").
holds("32","état \"x\"").
confidence("32","fangs",6).
confidence("32","snow",1).
confidence("32","état \"x\"",98).
sample("33").
predicted("33","wolf").
label("33","wolf").
holds("33","fangs").
holds("33","snow").
confidence("33","fangs",98).
confidence("33","snow",99).
confidence("33","état \"x\"",1).
sample("34").
predicted("34","dog").
label("34","dog").
confidence("34","fangs",1).
confidence("34","snow",3).
confidence("34","état \"x\"",2).
sample("35").
predicted("35","wolf").
label("35","wolf").
holds("35","fangs").
holds("35","snow").
confidence("35","fangs",97).
confidence("35","snow",98).
confidence("35","état \"x\"",3).
sample("36").
predicted("36","dog").
label("36","dog").
confidence("36","fangs",3).
confidence("36","snow",2).
confidence("36","état \"x\"",2).
sample("37").
predicted("37","dog").
label("37","wolf").
holds("37","fangs").
holds("37","état \"x\"").
confidence("37","fangs",97).
confidence("37","snow",6).
confidence("37","état \"x\"",99).
sample("38").
predicted("38","wolf").
label("38","dog").
holds("38","snow").
confidence("38","fangs",1).
confidence("38","snow",96).
confidence("38","état \"x\"",4).
sample("39").
predicted("39","wolf").
label("39","wolf").
holds("39","fangs").
holds("39","snow").
confidence("39","fangs",99).
confidence("39","snow",99).
confidence("39","état \"x\"",2).
sample("40").
predicted("40","dog").
label("40","dog").
confidence("40","fangs",1).
confidence("40","snow",1).
confidence("40","état \"x\"",4).
sample("41").
predicted("41","wolf").
label("41","wolf").
holds("41","fangs").
holds("41","snow").
confidence("41","fangs",99).
confidence("41","snow",99).
confidence("41","état \"x\"",2).
sample("42").
predicted("42","dog").
label("42","dog").
confidence("42","fangs",2).
confidence("42","snow",1).
confidence("42","état \"x\"",4).
sample("43").
predicted("43","wolf").
label("43","wolf").
holds("43","fangs").
holds("43","snow").
holds("43","état \"x\"").
confidence("43","fangs",100).
confidence("43","snow",98).
confidence("43","état \"x\"",99).
sample("44").
predicted("44","dog").
label("44","dog").
confidence("44","fangs",1).
confidence("44","snow",1).
confidence("44","état \"x\"",1).
sample("45").
predicted("45","dog").
label("45","wolf").
holds("45","fangs").
confidence("45","fangs",96).
confidence("45","snow",3).
confidence("45","état \"x\"",2).
sample("46").
predicted("46","dog").
label("46","dog").
holds("46","état \"x\"").
confidence("46","fangs",1).
confidence("46","snow",1).
confidence("46","état \"x\"",99).
sample("47").
predicted("47","wolf").
label("47","wolf").
holds("47","fangs").
holds("47","snow").
confidence("47","fangs",99).
confidence("47","snow",96).
confidence("47","état \"x\"",4).
sample("48").
predicted("48","dog").
label("48","dog").
confidence("48","fangs",2).
confidence("48","snow",2).
confidence("48","état \"x\"",1).
sample("49").
predicted("49","wolf").
label("49","wolf").
holds("49","fangs").
holds("49","snow").
holds("49","état \"x\"").
confidence("49","fangs",100).
confidence("49","snow",99).
confidence("49","état \"x\"",99).
sample("50").
predicted("50","dog").
label("50","dog").
holds("50","état \"x\"").
confidence("50","fangs",2).
confidence("50","snow",2).
confidence("50","état \"x\"",95).
sample("51").
predicted("51","wolf").
label("51","wolf").
holds("51","fangs").
holds("51","snow").
holds("51","état \"x\"").
confidence("51","fangs",99).
confidence("51","snow",99).
confidence("51","état \"x\"",97).
sample("52").
predicted("52","wolf").
label("52","dog").
holds("52","snow").
holds("52","état \"x\"").
confidence("52","fangs",1).
confidence("52","snow",99).
confidence("52","état \"x\"",99).
sample("53").
predicted("53","wolf").
label("53","wolf").
holds("53","fangs").
holds("53","snow").
holds("53","état \"x\"").
confidence("53","fangs",98).
confidence("53","snow",99).
confidence("53","état \"x\"",99).
sample("54").
predicted("54","dog").
label("54","dog").
holds("54","état \"x\"").
confidence("54","fangs",2).
confidence("54","snow",1).
confidence("54","état \"x\"",98).
sample("55").
predicted("55","wolf").
label("55","wolf").
holds("55","fangs").
holds("55","snow").
confidence("55","fangs",98).
confidence("55","snow",99).
confidence("55","état \"x\"",1).
sample("56").
predicted("56","dog").
label("56","dog").
holds("56","état \"x\"").
confidence("56","fangs",1).
confidence("56","snow",2).
confidence("56","état \"x\"",98).
sample("57").
predicted("57","wolf").
label("57","wolf").
holds("57","fangs").
holds("57","snow").
confidence("57","fangs",100).
confidence("57","snow",98).
confidence("57","état \"x\"",2).
sample("58").
predicted("58","dog").
label("58","dog").
confidence("58","fangs",3).
confidence("58","snow",1).
confidence("58","état \"x\"",4).
sample("59").
predicted("59","wolf").
label("59","wolf").
holds("59","fangs").
holds("59","snow").
confidence("59","fangs",98).
confidence("59","snow",98).
confidence("59","état \"x\"",1).
sample("60").
predicted("60","dog").
label("60","dog").
confidence("60","fangs",2).
confidence("60","snow",2).
confidence("60","état \"x\"",1).
sample("61").
predicted("61","wolf").
label("61","wolf").
holds("61","fangs").
holds("61","snow").
confidence("61","fangs",99).
confidence("61","snow",99).
confidence("61","état \"x\"",1).
sample("62").
predicted("62","dog").
label("62","dog").
holds("62","état \"x\"").
confidence("62","fangs",1).
confidence("62","snow",2).
confidence("62","état \"x\"",98).
sample("63").
predicted("63","wolf").
label("63","wolf").
holds("63","fangs").
holds("63","snow").
confidence("63","fangs",100).
confidence("63","snow",99).
confidence("63","état \"x\"",3).
sample("64").
predicted("64","dog").
label("64","dog").
confidence("64","fangs",2).
confidence("64","snow",2).
confidence("64","état \"x\"",1).
sample("65").
predicted("65","wolf").
label("65","wolf").
holds("65","fangs").
holds("65","snow").
confidence("65","fangs",98).
confidence("65","snow",96).
confidence("65","état \"x\"",1).
sample("66").
predicted("66","dog").
label("66","dog").
confidence("66","fangs",3).
confidence("66","snow",2).
confidence("66","état \"x\"",2).
sample("67").
predicted("67","dog").
label("67","wolf").
holds("67","fangs").
confidence("67","fangs",98).
confidence("67","snow",1).
confidence("67","état \"x\"",1).
sample("68").
predicted("68","dog").
label("68","dog").
confidence("68","fangs",2).
confidence("68","snow",1).
confidence("68","état \"x\"",1).
sample("69").
predicted("69","wolf").
label("69","wolf").
holds("69","fangs").
holds("69","snow").
holds("69","état \"x\"").
confidence("69","fangs",99).
confidence("69","snow",99).
confidence("69","état \"x\"",99).
sample("70").
predicted("70","dog").
label("70","dog").
holds("70","état \"x\"").
confidence("70","fangs",1).
confidence("70","snow",1).
confidence("70","état \"x\"",98).
sample("71").
predicted("71","dog").
label("71","wolf").
holds("71","fangs").
holds("71","état \"x\"").
confidence("71","fangs",99).
confidence("71","snow",2).
confidence("71","état \"x\"",99).
sample("72").
predicted("72","dog").
label("72","dog").
confidence("72","fangs",2).
confidence("72","snow",0).
confidence("72","état \"x\"",3).
sample("73").
predicted("73","dog").
label("73","wolf").
holds("73","fangs").
holds("73","état \"x\"").
confidence("73","fangs",98).
confidence("73","snow",5).
confidence("73","état \"x\"",99).
sample("74").
predicted("74","dog").
label("74","dog").
confidence("74","fangs",1).
confidence("74","snow",1).
confidence("74","état \"x\"",3).
sample("75").
predicted("75","wolf").
label("75","wolf").
holds("75","fangs").
holds("75","snow").
holds("75","état \"x\"").
confidence("75","fangs",98).
confidence("75","snow",98).
confidence("75","état \"x\"",97).
sample("76").
predicted("76","dog").
label("76","dog").
confidence("76","fangs",1).
confidence("76","snow",1).
confidence("76","état \"x\"",1).
sample("77").
predicted("77","wolf").
label("77","wolf").
holds("77","fangs").
holds("77","état \"x\"").
confidence("77","fangs",99).
confidence("77","snow",10).
confidence("77","état \"x\"",99).
sample("78").
predicted("78","wolf").
label("78","dog").
holds("78","snow").
holds("78","état \"x\"").
confidence("78","fangs",1).
confidence("78","snow",99).
confidence("78","état \"x\"",99).
sample("79").
predicted("79","wolf").
label("79","wolf").
holds("79","fangs").
holds("79","snow").
confidence("79","fangs",100).
confidence("79","snow",98).
confidence("79","état \"x\"",1).
sample("80").
predicted("80","dog").
label("80","dog").
confidence("80","fangs",1).
confidence("80","snow",1).
confidence("80","état \"x\"",1).
sample("81").
predicted("81","wolf").
label("81","wolf").
holds("81","fangs").
holds("81","snow").
holds("81","état \"x\"").
confidence("81","fangs",98).
confidence("81","snow",99).
confidence("81","état \"x\"",98).
sample("82").
predicted("82","dog").
label("82","dog").
confidence("82","fangs",2).
confidence("82","snow",1).
confidence("82","état \"x\"",1).
sample("83").
predicted("83","wolf").
label("83","wolf").
holds("83","fangs").
holds("83","snow").
holds("83","état \"x\"").
confidence("83","fangs",97).
confidence("83","snow",99).
confidence("83","état \"x\"",98).
sample("84").
predicted("84","dog").
label("84","dog").
confidence("84","fangs",1).
confidence("84","snow",1).
confidence("84","état \"x\"",2).
sample("85").
predicted("85","wolf").
label("85","wolf").
holds("85","fangs").
holds("85","snow").
holds("85","état \"x\"").
confidence("85","fangs",99).
confidence("85","snow",98).
confidence("85","état \"x\"",93).
sample("86").
predicted("86","dog").
label("86","dog").
holds("86","état \"x\"").
confidence("86","fangs",2).
confidence("86","snow",1).
confidence("86","état \"x\"",99).
sample("87").
predicted("87","dog").
label("87","wolf").
holds("87","fangs").
confidence("87","fangs",98).
confidence("87","snow",1).
confidence("87","état \"x\"",1).
sample("88").
predicted("88","dog").
label("88","dog").
holds("88","état \"x\"").
confidence("88","fangs",1).
confidence("88","snow",1).
confidence("88","état \"x\"",99).
sample("89").
predicted("89","wolf").
label("89","wolf").
holds("89","fangs").
holds("89","snow").
holds("89","état \"x\"").
confidence("89","fangs",97).
confidence("89","snow",99).
confidence("89","état \"x\"",98).
sample("90").
predicted("90","wolf").
label("90","dog").
holds("90","snow").
confidence("90","fangs",2).
confidence("90","snow",98).
confidence("90","état \"x\"",2).
sample("91").
predicted("91","dog").
label("91","wolf").
holds("91","fangs").
holds("91","état \"x\"").
confidence("91","fangs",99).
confidence("91","snow",3).
confidence("91","état \"x\"",99).
sample("92").
predicted("92","dog").
label("92","dog").
confidence("92","fangs",1).
confidence("92","snow",1).
confidence("92","état \"x\"",2).
sample("93").
predicted("93","dog").
label("93","wolf").
holds("93","fangs").
holds("93","état \"x\"").
confidence("93","fangs",99).
confidence("93","snow",1).
confidence("93","état \"x\"",99).
sample("94").
predicted("94","wolf").
label("94","dog").
holds("94","snow").
holds("94","état \"x\"").
confidence("94","fangs",2).
confidence("94","snow",98).
confidence("94","état \"x\"",99).
sample("95").
predicted("95","dog").
label("95","wolf").
holds("95","fangs").
confidence("95","fangs",99).
confidence("95","snow",1).
confidence("95","état \"x\"",1).
sample("96").
predicted("96","dog").
label("96","dog").
confidence("96","fangs",3).
confidence("96","snow",1).
confidence("96","état \"x\"",6).
sample("97").
predicted("97","dog").
label("97","wolf").
holds("97","fangs").
confidence("97","fangs",98).
confidence("97","snow",1).
confidence("97","état \"x\"",2).
sample("98").
predicted("98","dog").
label("98","dog").
holds("98","snow").
holds("98","état \"x\"").
confidence("98","fangs",2).
confidence("98","snow",91).
confidence("98","état \"x\"",98).
sample("99").
predicted("99","wolf").
label("99","wolf").
holds("99","fangs").
holds("99","snow").
confidence("99","fangs",100).
confidence("99","snow",97).
confidence("99","état \"x\"",1).
sample("100").
predicted("100","dog").
label("100","dog").
holds("100","état \"x\"").
confidence("100","fangs",1).
confidence("100","snow",2).
confidence("100","état \"x\"",99).
sample("101").
predicted("101","wolf").
label("101","wolf").
holds("101","fangs").
holds("101","snow").
confidence("101","fangs",97).
confidence("101","snow",95).
confidence("101","état \"x\"",4).
sample("102").
predicted("102","dog").
label("102","dog").
confidence("102","fangs",1).
confidence("102","snow",2).
confidence("102","état \"x\"",1).
sample("103").
predicted("103","dog").
label("103","wolf").
holds("103","fangs").
confidence("103","fangs",98).
confidence("103","snow",3).
confidence("103","état \"x\"",4).
sample("104").
predicted("104","dog").
label("104","dog").
confidence("104","fangs",8).
confidence("104","snow",5).
confidence("104","état \"x\"",1).
sample("105").
predicted("105","wolf").
label("105","wolf").
holds("105","fangs").
holds("105","snow").
holds("105","état \"x\"").
confidence("105","fangs",99).
confidence("105","snow",99).
confidence("105","état \"x\"",99).
sample("106").
predicted("106","dog").
label("106","dog").
holds("106","état \"x\"").
confidence("106","fangs",2).
confidence("106","snow",2).
confidence("106","état \"x\"",99).
sample("107").
predicted("107","dog").
label("107","wolf").
holds("107","fangs").
confidence("107","fangs",99).
confidence("107","snow",1).
confidence("107","état \"x\"",2).
sample("108").
predicted("108","dog").
label("108","dog").
holds("108","état \"x\"").
confidence("108","fangs",1).
confidence("108","snow",2).
confidence("108","état \"x\"",98).
sample("109").
predicted("109","wolf").
label("109","wolf").
holds("109","fangs").
holds("109","snow").
confidence("109","fangs",99).
confidence("109","snow",99).
confidence("109","état \"x\"",1).
sample("110").
predicted("110","dog").
label("110","dog").
confidence("110","fangs",1).
confidence("110","snow",2).
confidence("110","état \"x\"",1).
sample("111").
predicted("111","wolf").
label("111","wolf").
holds("111","fangs").
holds("111","snow").
holds("111","état \"x\"").
confidence("111","fangs",98).
confidence("111","snow",99).
confidence("111","état \"x\"",98).
sample("112").
predicted("112","dog").
label("112","dog").
confidence("112","fangs",0).
confidence("112","snow",2).
confidence("112","état \"x\"",3).
sample("113").
predicted("113","wolf").
label("113","wolf").
holds("113","fangs").
holds("113","snow").
confidence("113","fangs",99).
confidence("113","snow",99).
confidence("113","état \"x\"",1).
sample("114").
predicted("114","dog").
label("114","dog").
holds("114","état \"x\"").
confidence("114","fangs",2).
confidence("114","snow",2).
confidence("114","état \"x\"",98).
sample("115").
predicted("115","wolf").
label("115","wolf").
holds("115","fangs").
holds("115","snow").
holds("115","état \"x\"").
confidence("115","fangs",96).
confidence("115","snow",99).
confidence("115","état \"x\"",99).
sample("116").
predicted("116","wolf").
label("116","dog").
holds("116","snow").
confidence("116","fangs",2).
confidence("116","snow",99).
confidence("116","état \"x\"",3).
sample("117").
predicted("117","wolf").
label("117","wolf").
holds("117","fangs").
holds("117","snow").
confidence("117","fangs",100).
confidence("117","snow",97).
confidence("117","état \"x\"",1).
sample("118").
predicted("118","dog").
label("118","dog").
holds("118","état \"x\"").
confidence("118","fangs",3).
confidence("118","snow",2).
confidence("118","état \"x\"",98).
sample("119").
predicted("119","wolf").
label("119","wolf").
holds("119","fangs").
holds("119","snow").
holds("119","état \"x\"").
confidence("119","fangs",98).
confidence("119","snow",99).
confidence("119","état \"x\"",99).
sample("120").
predicted("120","dog").
label("120","dog").
confidence("120","fangs",4).
confidence("120","snow",1).
confidence("120","état \"x\"",1).
sample("121").
predicted("121","wolf").
label("121","wolf").
holds("121","fangs").
holds("121","snow").
confidence("121","fangs",99).
confidence("121","snow",99).
confidence("121","état \"x\"",2).
sample("122").
predicted("122","wolf").
label("122","dog").
holds("122","snow").
holds("122","état \"x\"").
confidence("122","fangs",4).
confidence("122","snow",98).
confidence("122","état \"x\"",98).
sample("123").
predicted("123","wolf").
label("123","wolf").
holds("123","fangs").
holds("123","snow").
holds("123","état \"x\"").
confidence("123","fangs",98).
confidence("123","snow",98).
confidence("123","état \"x\"",98).
sample("124").
predicted("124","dog").
label("124","dog").
holds("124","état \"x\"").
confidence("124","fangs",1).
confidence("124","snow",1).
confidence("124","état \"x\"",99).
sample("125").
predicted("125","wolf").
label("125","wolf").
holds("125","fangs").
holds("125","snow").
holds("125","état \"x\"").
confidence("125","fangs",96).
confidence("125","snow",98).
confidence("125","état \"x\"",99).
sample("126").
predicted("126","wolf").
label("126","dog").
holds("126","snow").
confidence("126","fangs",1).
confidence("126","snow",99).
confidence("126","état \"x\"",2).
sample("127").
predicted("127","wolf").
label("127","wolf").
holds("127","fangs").
holds("127","snow").
holds("127","état \"x\"").
confidence("127","fangs",99).
confidence("127","snow",94).
confidence("127","état \"x\"",98).
sample("128").
predicted("128","dog").
label("128","dog").
confidence("128","fangs",1).
confidence("128","snow",1).
confidence("128","état \"x\"",2).
sample("129").
predicted("129","wolf").
label("129","wolf").
holds("129","fangs").
holds("129","snow").
holds("129","état \"x\"").
confidence("129","fangs",99).
confidence("129","snow",99).
confidence("129","état \"x\"",98).
sample("130").
predicted("130","dog").
label("130","dog").
holds("130","état \"x\"").
confidence("130","fangs",4).
confidence("130","snow",2).
confidence("130","état \"x\"",99).
sample("131").
predicted("131","wolf").
label("131","wolf").
holds("131","fangs").
holds("131","snow").
holds("131","état \"x\"").
confidence("131","fangs",98).
confidence("131","snow",99).
confidence("131","état \"x\"",99).
sample("132").
predicted("132","dog").
label("132","dog").
holds("132","état \"x\"").
confidence("132","fangs",0).
confidence("132","snow",1).
confidence("132","état \"x\"",99).
sample("133").
predicted("133","wolf").
label("133","wolf").
holds("133","fangs").
holds("133","snow").
confidence("133","fangs",99).
confidence("133","snow",98).
confidence("133","état \"x\"",2).
sample("134").
predicted("134","dog").
label("134","dog").
confidence("134","fangs",5).
confidence("134","snow",2).
confidence("134","état \"x\"",3).
sample("135").
predicted("135","wolf").
label("135","wolf").
holds("135","fangs").
holds("135","snow").
confidence("135","fangs",99).
confidence("135","snow",99).
confidence("135","état \"x\"",1).
sample("136").
predicted("136","dog").
label("136","dog").
holds("136","état \"x\"").
confidence("136","fangs",1).
confidence("136","snow",2).
confidence("136","état \"x\"",99).
sample("137").
predicted("137","wolf").
label("137","wolf").
holds("137","fangs").
holds("137","snow").
holds("137","état \"x\"").
confidence("137","fangs",98).
confidence("137","snow",98).
confidence("137","état \"x\"",100).
sample("138").
predicted("138","wolf").
label("138","dog").
holds("138","snow").
confidence("138","fangs",5).
confidence("138","snow",98).
confidence("138","état \"x\"",2).
sample("139").
predicted("139","wolf").
label("139","wolf").
holds("139","fangs").
holds("139","snow").
holds("139","état \"x\"").
confidence("139","fangs",99).
confidence("139","snow",99).
confidence("139","état \"x\"",99).
sample("140").
predicted("140","dog").
label("140","dog").
holds("140","état \"x\"").
confidence("140","fangs",1).
confidence("140","snow",2).
confidence("140","état \"x\"",99).
sample("141").
predicted("141","wolf").
label("141","wolf").
holds("141","fangs").
holds("141","snow").
holds("141","état \"x\"").
confidence("141","fangs",99).
confidence("141","snow",99).
confidence("141","état \"x\"",99).
sample("142").
predicted("142","dog").
label("142","dog").
confidence("142","fangs",4).
confidence("142","snow",2).
confidence("142","état \"x\"",2).
sample("143").
predicted("143","wolf").
label("143","wolf").
holds("143","fangs").
holds("143","snow").
holds("143","état \"x\"").
confidence("143","fangs",96).
confidence("143","snow",99).
confidence("143","état \"x\"",99).
sample("144").
predicted("144","dog").
label("144","dog").
confidence("144","fangs",1).
confidence("144","snow",1).
confidence("144","état \"x\"",3).
sample("145").
predicted("145","dog").
label("145","wolf").
holds("145","fangs").
confidence("145","fangs",98).
confidence("145","snow",3).
confidence("145","état \"x\"",2).
sample("146").
predicted("146","dog").
label("146","dog").
holds("146","état \"x\"").
confidence("146","fangs",1).
confidence("146","snow",1).
confidence("146","état \"x\"",99).
sample("147").
predicted("147","wolf").
label("147","wolf").
holds("147","fangs").
holds("147","snow").
holds("147","état \"x\"").
confidence("147","fangs",100).
confidence("147","snow",100).
confidence("147","état \"x\"",98).
sample("148").
predicted("148","dog").
label("148","dog").
confidence("148","fangs",0).
confidence("148","snow",2).
confidence("148","état \"x\"",3).
sample("149").
predicted("149","wolf").
label("149","wolf").
holds("149","fangs").
holds("149","snow").
confidence("149","fangs",99).
confidence("149","snow",98).
confidence("149","état \"x\"",2).
sample("150").
predicted("150","dog").
label("150","dog").
confidence("150","fangs",2).
confidence("150","snow",1).
confidence("150","état \"x\"",5).
sample("151").
predicted("151","wolf").
label("151","wolf").
holds("151","fangs").
holds("151","snow").
confidence("151","fangs",95).
confidence("151","snow",99).
confidence("151","état \"x\"",2).
sample("152").
predicted("152","dog").
label("152","dog").
confidence("152","fangs",2).
confidence("152","snow",3).
confidence("152","état \"x\"",2).
sample("153").
predicted("153","wolf").
label("153","wolf").
holds("153","fangs").
holds("153","snow").
confidence("153","fangs",97).
confidence("153","snow",99).
confidence("153","état \"x\"",2).
sample("154").
predicted("154","dog").
label("154","dog").
confidence("154","fangs",1).
confidence("154","snow",3).
confidence("154","état \"x\"",4).
sample("155").
predicted("155","wolf").
label("155","wolf").
holds("155","fangs").
holds("155","snow").
holds("155","état \"x\"").
confidence("155","fangs",98).
confidence("155","snow",97).
confidence("155","état \"x\"",99).
sample("156").
predicted("156","wolf").
label("156","dog").
holds("156","snow").
confidence("156","fangs",2).
confidence("156","snow",99).
confidence("156","état \"x\"",3).
sample("157").
predicted("157","wolf").
label("157","wolf").
holds("157","fangs").
holds("157","snow").
holds("157","état \"x\"").
confidence("157","fangs",98).
confidence("157","snow",99).
confidence("157","état \"x\"",99).
sample("158").
predicted("158","wolf").
label("158","dog").
holds("158","snow").
holds("158","état \"x\"").
confidence("158","fangs",1).
confidence("158","snow",99).
confidence("158","état \"x\"",99).
sample("159").
predicted("159","wolf").
label("159","wolf").
holds("159","fangs").
holds("159","snow").
holds("159","état \"x\"").
confidence("159","fangs",99).
confidence("159","snow",99).
confidence("159","état \"x\"",100).
sample("160").
predicted("160","dog").
label("160","dog").
holds("160","état \"x\"").
confidence("160","fangs",1).
confidence("160","snow",1).
confidence("160","état \"x\"",99).
sample("161").
predicted("161","wolf").
label("161","wolf").
holds("161","fangs").
holds("161","snow").
confidence("161","fangs",99).
confidence("161","snow",99).
confidence("161","état \"x\"",2).
sample("162").
predicted("162","dog").
label("162","dog").
holds("162","état \"x\"").
confidence("162","fangs",1).
confidence("162","snow",1).
confidence("162","état \"x\"",99).
sample("163").
predicted("163","dog").
label("163","wolf").
holds("163","fangs").
holds("163","état \"x\"").
confidence("163","fangs",99).
confidence("163","snow",1).
confidence("163","état \"x\"",99).
sample("164").
predicted("164","dog").
label("164","dog").
holds("164","état \"x\"").
confidence("164","fangs",2).
confidence("164","snow",1).
confidence("164","état \"x\"",99).
sample("165").
predicted("165","wolf").
label("165","wolf").
holds("165","fangs").
holds("165","snow").
confidence("165","fangs",94).
confidence("165","snow",99).
confidence("165","état \"x\"",4).
sample("166").
predicted("166","dog").
label("166","dog").
holds("166","état \"x\"").
confidence("166","fangs",0).
confidence("166","snow",1).
confidence("166","état \"x\"",99).
sample("167").
predicted("167","dog").
label("167","wolf").
holds("167","fangs").
confidence("167","fangs",99).
confidence("167","snow",1).
confidence("167","état \"x\"",1).
sample("168").
predicted("168","wolf").
label("168","dog").
holds("168","snow").
holds("168","état \"x\"").
confidence("168","fangs",1).
confidence("168","snow",98).
confidence("168","état \"x\"",99).
sample("169").
predicted("169","wolf").
label("169","wolf").
holds("169","fangs").
holds("169","snow").
confidence("169","fangs",99).
confidence("169","snow",99).
confidence("169","état \"x\"",2).
sample("170").
predicted("170","dog").
label("170","dog").
confidence("170","fangs",2).
confidence("170","snow",2).
confidence("170","état \"x\"",2).
sample("171").
predicted("171","dog").
label("171","wolf").
holds("171","fangs").
confidence("171","fangs",99).
confidence("171","snow",2).
confidence("171","état \"x\"",1).
sample("172").
predicted("172","dog").
label("172","dog").
confidence("172","fangs",1).
confidence("172","snow",1).
confidence("172","état \"x\"",1).
sample("173").
predicted("173","wolf").
label("173","wolf").
holds("173","fangs").
holds("173","snow").
confidence("173","fangs",98).
confidence("173","snow",99).
confidence("173","état \"x\"",1).
sample("174").
predicted("174","wolf").
label("174","dog").
holds("174","snow").
confidence("174","fangs",2).
confidence("174","snow",97).
confidence("174","état \"x\"",2).
sample("175").
predicted("175","wolf").
label("175","wolf").
holds("175","fangs").
holds("175","snow").
confidence("175","fangs",99).
confidence("175","snow",99).
confidence("175","état \"x\"",1).
sample("176").
predicted("176","dog").
label("176","dog").
confidence("176","fangs",2).
confidence("176","snow",4).
confidence("176","état \"x\"",1).
sample("177").
predicted("177","dog").
label("177","wolf").
holds("177","fangs").
confidence("177","fangs",99).
confidence("177","snow",1).
confidence("177","état \"x\"",5).
sample("178").
predicted("178","wolf").
label("178","dog").
holds("178","snow").
confidence("178","fangs",1).
confidence("178","snow",97).
confidence("178","état \"x\"",2).
sample("179").
predicted("179","wolf").
label("179","wolf").
holds("179","fangs").
holds("179","snow").
holds("179","état \"x\"").
confidence("179","fangs",99).
confidence("179","snow",99).
confidence("179","état \"x\"",97).
sample("180").
predicted("180","wolf").
label("180","dog").
holds("180","snow").
confidence("180","fangs",2).
confidence("180","snow",99).
confidence("180","état \"x\"",3).
sample("181").
predicted("181","wolf").
label("181","wolf").
holds("181","fangs").
holds("181","snow").
holds("181","état \"x\"").
confidence("181","fangs",100).
confidence("181","snow",98).
confidence("181","état \"x\"",98).
sample("182").
predicted("182","dog").
label("182","dog").
confidence("182","fangs",1).
confidence("182","snow",3).
confidence("182","état \"x\"",3).
sample("183").
predicted("183","wolf").
label("183","wolf").
holds("183","fangs").
holds("183","snow").
holds("183","état \"x\"").
confidence("183","fangs",96).
confidence("183","snow",99).
confidence("183","état \"x\"",99).
sample("184").
predicted("184","dog").
label("184","dog").
confidence("184","fangs",3).
confidence("184","snow",1).
confidence("184","état \"x\"",1).
sample("185").
predicted("185","wolf").
label("185","wolf").
holds("185","fangs").
holds("185","snow").
confidence("185","fangs",100).
confidence("185","snow",98).
confidence("185","état \"x\"",2).
sample("186").
predicted("186","dog").
label("186","dog").
confidence("186","fangs",1).
confidence("186","snow",1).
confidence("186","état \"x\"",4).
sample("187").
predicted("187","dog").
label("187","wolf").
holds("187","fangs").
confidence("187","fangs",99).
confidence("187","snow",2).
confidence("187","état \"x\"",1).
sample("188").
predicted("188","dog").
label("188","dog").
holds("188","état \"x\"").
confidence("188","fangs",2).
confidence("188","snow",1).
confidence("188","état \"x\"",99).
sample("189").
predicted("189","wolf").
label("189","wolf").
holds("189","fangs").
holds("189","snow").
confidence("189","fangs",97).
confidence("189","snow",98).
confidence("189","état \"x\"",3).
sample("190").
predicted("190","dog").
label("190","dog").
holds("190","état \"x\"").
confidence("190","fangs",6).
confidence("190","snow",2).
confidence("190","état \"x\"",100).
sample("191").
predicted("191","wolf").
label("191","wolf").
holds("191","fangs").
holds("191","snow").
confidence("191","fangs",98).
confidence("191","snow",99).
confidence("191","état \"x\"",1).
sample("192").
predicted("192","dog").
label("192","dog").
confidence("192","fangs",3).
confidence("192","snow",2).
confidence("192","état \"x\"",1).
sample("193").
predicted("193","wolf").
label("193","wolf").
holds("193","fangs").
holds("193","snow").
confidence("193","fangs",99).
confidence("193","snow",99).
confidence("193","état \"x\"",1).
sample("194").
predicted("194","wolf").
label("194","dog").
holds("194","snow").
confidence("194","fangs",2).
confidence("194","snow",97).
confidence("194","état \"x\"",3).
sample("195").
predicted("195","wolf").
label("195","wolf").
holds("195","fangs").
holds("195","snow").
confidence("195","fangs",99).
confidence("195","snow",100).
confidence("195","état \"x\"",1).
sample("196").
predicted("196","dog").
label("196","dog").
holds("196","état \"x\"").
confidence("196","fangs",2).
confidence("196","snow",1).
confidence("196","état \"x\"",100).
sample("197").
predicted("197","wolf").
label("197","wolf").
holds("197","fangs").
holds("197","snow").
holds("197","état \"x\"").
confidence("197","fangs",92).
confidence("197","snow",99).
confidence("197","état \"x\"",99).
sample("198").
predicted("198","wolf").
label("198","dog").
holds("198","snow").
holds("198","état \"x\"").
confidence("198","fangs",1).
confidence("198","snow",99).
confidence("198","état \"x\"",99).
sample("199").
predicted("199","wolf").
label("199","wolf").
holds("199","fangs").
holds("199","snow").
confidence("199","fangs",96).
confidence("199","snow",99).
confidence("199","état \"x\"",3).
sample("200").
predicted("200","dog").
label("200","dog").
confidence("200","fangs",3).
confidence("200","snow",5).
confidence("200","état \"x\"",2).
sample("201").
predicted("201","wolf").
label("201","wolf").
holds("201","fangs").
holds("201","snow").
holds("201","état \"x\"").
confidence("201","fangs",99).
confidence("201","snow",99).
confidence("201","état \"x\"",99).
sample("202").
predicted("202","dog").
label("202","dog").
confidence("202","fangs",2).
confidence("202","snow",1).
confidence("202","état \"x\"",4).
sample("203").
predicted("203","wolf").
label("203","wolf").
holds("203","fangs").
holds("203","snow").
confidence("203","fangs",99).
confidence("203","snow",99).
confidence("203","état \"x\"",1).
sample("204").
predicted("204","dog").
label("204","dog").
confidence("204","fangs",1).
confidence("204","snow",0).
confidence("204","état \"x\"",2).
sample("205").
predicted("205","wolf").
label("205","wolf").
holds("205","fangs").
holds("205","snow").
confidence("205","fangs",98).
confidence("205","snow",98).
confidence("205","état \"x\"",2).
sample("206").
predicted("206","wolf").
label("206","dog").
holds("206","snow").
holds("206","état \"x\"").
confidence("206","fangs",4).
confidence("206","snow",99).
confidence("206","état \"x\"",93).
sample("207").
predicted("207","wolf").
label("207","wolf").
holds("207","fangs").
holds("207","snow").
holds("207","état \"x\"").
confidence("207","fangs",99).
confidence("207","snow",99).
confidence("207","état \"x\"",98).
sample("208").
predicted("208","dog").
label("208","dog").
holds("208","état \"x\"").
confidence("208","fangs",2).
confidence("208","snow",2).
confidence("208","état \"x\"",98).
sample("209").
predicted("209","wolf").
label("209","wolf").
holds("209","fangs").
holds("209","snow").
holds("209","état \"x\"").
confidence("209","fangs",99).
confidence("209","snow",99).
confidence("209","état \"x\"",99).
sample("210").
predicted("210","dog").
label("210","dog").
confidence("210","fangs",0).
confidence("210","snow",2).
confidence("210","état \"x\"",2).
sample("211").
predicted("211","wolf").
label("211","wolf").
holds("211","fangs").
holds("211","snow").
confidence("211","fangs",99).
confidence("211","snow",98).
confidence("211","état \"x\"",3).
sample("212").
predicted("212","dog").
label("212","dog").
confidence("212","fangs",2).
confidence("212","snow",2).
confidence("212","état \"x\"",3).
sample("213").
predicted("213","wolf").
label("213","wolf").
holds("213","fangs").
holds("213","snow").
holds("213","état \"x\"").
confidence("213","fangs",99).
confidence("213","snow",98).
confidence("213","état \"x\"",99).
sample("214").
predicted("214","dog").
label("214","dog").
confidence("214","fangs",1).
confidence("214","snow",0).
confidence("214","état \"x\"",4).
sample("215").
predicted("215","wolf").
label("215","wolf").
holds("215","fangs").
holds("215","snow").
confidence("215","fangs",98).
confidence("215","snow",99).
confidence("215","état \"x\"",4).
sample("216").
predicted("216","wolf").
label("216","dog").
holds("216","snow").
confidence("216","fangs",3).
confidence("216","snow",97).
confidence("216","état \"x\"",2).
sample("217").
predicted("217","wolf").
label("217","wolf").
holds("217","fangs").
holds("217","snow").
holds("217","état \"x\"").
confidence("217","fangs",98).
confidence("217","snow",99).
confidence("217","état \"x\"",99).
sample("218").
predicted("218","wolf").
label("218","dog").
holds("218","snow").
holds("218","état \"x\"").
confidence("218","fangs",1).
confidence("218","snow",98).
confidence("218","état \"x\"",99).
sample("219").
predicted("219","wolf").
label("219","wolf").
holds("219","fangs").
holds("219","snow").
confidence("219","fangs",98).
confidence("219","snow",99).
confidence("219","état \"x\"",3).
sample("220").
predicted("220","dog").
label("220","dog").
holds("220","snow").
confidence("220","fangs",1).
confidence("220","snow",93).
confidence("220","état \"x\"",1).
sample("221").
predicted("221","wolf").
label("221","wolf").
holds("221","fangs").
holds("221","snow").
holds("221","état \"x\"").
confidence("221","fangs",99).
confidence("221","snow",100).
confidence("221","état \"x\"",99).
sample("222").
predicted("222","dog").
label("222","dog").
holds("222","état \"x\"").
confidence("222","fangs",4).
confidence("222","snow",1).
confidence("222","état \"x\"",98).
sample("223").
predicted("223","wolf").
label("223","wolf").
holds("223","fangs").
holds("223","snow").
confidence("223","fangs",98).
confidence("223","snow",94).
confidence("223","état \"x\"",4).
sample("224").
predicted("224","wolf").
label("224","dog").
holds("224","snow").
confidence("224","fangs",2).
confidence("224","snow",98).
confidence("224","état \"x\"",1).
sample("225").
predicted("225","wolf").
label("225","wolf").
holds("225","fangs").
holds("225","snow").
confidence("225","fangs",99).
confidence("225","snow",99).
confidence("225","état \"x\"",2).
sample("226").
predicted("226","dog").
label("226","dog").
holds("226","état \"x\"").
confidence("226","fangs",2).
confidence("226","snow",3).
confidence("226","état \"x\"",99).
sample("227").
predicted("227","wolf").
label("227","wolf").
holds("227","fangs").
holds("227","snow").
holds("227","état \"x\"").
confidence("227","fangs",98).
confidence("227","snow",99).
confidence("227","état \"x\"",99).
sample("228").
predicted("228","dog").
label("228","dog").
confidence("228","fangs",3).
confidence("228","snow",1).
confidence("228","état \"x\"",1).
sample("229").
predicted("229","wolf").
label("229","wolf").
holds("229","fangs").
holds("229","snow").
confidence("229","fangs",99).
confidence("229","snow",99).
confidence("229","état \"x\"",1).
sample("230").
predicted("230","dog").
label("230","dog").
holds("230","état \"x\"").
confidence("230","fangs",2).
confidence("230","snow",2).
confidence("230","état \"x\"",99).
sample("231").
predicted("231","wolf").
label("231","wolf").
holds("231","fangs").
holds("231","snow").
holds("231","état \"x\"").
confidence("231","fangs",97).
confidence("231","snow",98).
confidence("231","état \"x\"",99).
sample("232").
predicted("232","dog").
label("232","dog").
confidence("232","fangs",1).
confidence("232","snow",1).
confidence("232","état \"x\"",3).
sample("233").
predicted("233","wolf").
label("233","wolf").
holds("233","fangs").
holds("233","snow").
holds("233","état \"x\"").
confidence("233","fangs",99).
confidence("233","snow",98).
confidence("233","état \"x\"",98).
sample("234").
predicted("234","dog").
label("234","dog").
holds("234","état \"x\"").
confidence("234","fangs",0).
confidence("234","snow",4).
confidence("234","état \"x\"",96).
sample("235").
predicted("235","wolf").
label("235","wolf").
holds("235","fangs").
holds("235","snow").
confidence("235","fangs",98).
confidence("235","snow",97).
confidence("235","état \"x\"",1).
sample("236").
predicted("236","dog").
label("236","dog").
confidence("236","fangs",0).
confidence("236","snow",2).
confidence("236","état \"x\"",1).
sample("237").
predicted("237","wolf").
label("237","wolf").
holds("237","fangs").
holds("237","snow").
holds("237","état \"x\"").
confidence("237","fangs",99).
confidence("237","snow",99).
confidence("237","état \"x\"",97).
sample("238").
predicted("238","dog").
label("238","dog").
holds("238","état \"x\"").
confidence("238","fangs",3).
confidence("238","snow",3).
confidence("238","état \"x\"",99).
sample("239").
predicted("239","dog").
label("239","wolf").
holds("239","fangs").
holds("239","état \"x\"").
confidence("239","fangs",99).
confidence("239","snow",2).
confidence("239","état \"x\"",98).
